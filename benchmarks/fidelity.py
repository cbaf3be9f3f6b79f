"""How closely the `original` preset matches the stored output of the 2013 programs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from footage import ICE_DANCING, require_real_data
from kinetrace import TrackerSettings, Trajectories, extract_trajectories, read_trajectories
from kinetrace.encoding import FisherVector, L2Normalizer, PowerNormalizer
from measuring import print_table

BOXING = "samples/kth/boxing/person01_boxing_d1_uncomp.avi"
REFERENCES = {
    "person01_boxing_d1.DenseTrack": (BOXING, "fixed", 0, None),
    "person01_boxing_d1.DenseTrackStab": (BOXING, "moving", 0, None),
    "v_IceDancing_g01_c01.S100-E139.DenseTrackStab": (ICE_DANCING, "moving", 100, 140),
}


@dataclass(frozen=True)
class Agreement:
    """The shares of their and of our trajectories that pair up, and cosines between the two."""

    theirs_paired: float
    ours_paired: float
    cosines: dict[str, np.ndarray]
    fisher_cosine: float


def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1))


def agreement(data: Path, name: str) -> Agreement:
    """Trajectories pair if they share a last frame and a scale, and their means lie within half a pixel."""
    video, camera, start, stop = REFERENCES[name]
    tracker = TrackerSettings(preset="original", camera=camera)
    ours = extract_trajectories(data / video, tracker=tracker, start_frame=start, stop_frame=stop)
    theirs = Trajectories.join(list(read_trajectories(data / "reference" / f"{name}.txt.gz")))

    our_keys, their_keys = (t.header[:, [0, 6, 1, 2]] * [10, 10, 1, 1] for t in (ours, theirs))
    distances, partners = KDTree(our_keys).query(their_keys)
    paired = distances <= 0.5
    cosines = {d: cosine(getattr(theirs, d)[paired], getattr(ours, d)[partners[paired]]) for d in tracker.sizes}

    # As in Shi et al., the codebook is fitted on a fifth of the rows. Fitted on all of them, it would
    # make their Fisher vector zero, since that is the gradient of the likelihood just maximised.
    encoder = FisherVector(16, sizes=list(tracker.sizes.values())).fit(theirs.descriptors[::5])
    raw = encoder.transform([ours.descriptors, theirs.descriptors])
    vectors = L2Normalizer(sizes=encoder.part_sizes_).transform(PowerNormalizer().transform(raw))
    return Agreement(paired.mean(), (KDTree(their_keys).query(our_keys)[0] <= 0.5).mean(), cosines, cosine(*vectors))


def main() -> None:
    rows = []
    for name in REFERENCES:
        found = agreement(require_real_data(), name)
        cosines = ["{:.4f} ({:.4f})".format(*np.percentile(values, [50, 5])) for values in found.cosines.values()]
        rows.append(
            [name, f"{found.theirs_paired:.1%}", f"{found.ours_paired:.1%}", *cosines, f"{found.fisher_cosine:.3f}"]
        )
    print("Cosines are medians, with the 5th percentile in brackets.\n")
    print_table(["reference", "theirs paired", "ours paired", *found.cosines, "Fisher vector"], rows)


if __name__ == "__main__":
    main()
