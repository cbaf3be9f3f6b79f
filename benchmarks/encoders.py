"""Mixture fitting against scikit-learn's, and Fisher encoding against scikit-image's, on one thread."""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from skimage.feature import fisher_vector
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from footage import real_data, write_sample
from kinetrace import extract_trajectories
from kinetrace.codebooks.fisher import FisherCodebook, Mixture
from kinetrace.codebooks.reduction import Reduction
from kinetrace.encoding import PCA, DiagonalMixture, FisherVector
from measuring import print_table

GAUSSIANS, FITTED_ROWS, ENCODED_ROWS = 256, 50_000, 20_000


def descriptors() -> tuple[str, np.ndarray]:
    """MBHx descriptors after PCA, shuffled."""
    with tempfile.TemporaryDirectory() as folder:
        if data := real_data():
            name, videos = "UT-Interaction", sorted(data.glob("ut-interaction-1/*/*.avi"))[::7]
        else:
            videos = [Path(folder) / "sample.mp4"]
            name = write_sample(videos[0], (480, 360), 1000)
        rows = np.concatenate([extract_trajectories(video).mbhx for video in videos])
    return name, np.random.default_rng(0).permutation(PCA().fit_transform(rows))


def timed(job: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    start = time.process_time()
    results = [job() for _ in range(repeats)]
    return results[0], (time.process_time() - start) / repeats


def main() -> None:
    name, rows = descriptors()
    fitted, unseen = rows[:FITTED_ROWS], rows[FITTED_ROWS : FITTED_ROWS + ENCODED_ROWS]
    print(f"{name}: {len(fitted):,} rows of {rows.shape[1]} to fit {GAUSSIANS} Gaussians, {len(unseen):,} to encode.\n")
    warnings.simplefilter("ignore", ConvergenceWarning)
    FisherVector(8).fit_transform([unseen])  # compile the kernels
    with threadpool_limits(1):
        theirs, slow = timed(lambda: GaussianMixture(GAUSSIANS, covariance_type="diag", random_state=0).fit(fitted))
        ours, quick = timed(lambda: DiagonalMixture(GAUSSIANS).fit(fitted))
        table = [
            [
                who,
                m.n_iter_,
                f"{m.score(fitted):.3f}",
                f"{m.score(unseen):.3f}",
                f"{seconds:.1f}",
                f"{slow / seconds:.1f}×",
            ]
            for who, m, seconds in (("scikit-learn", theirs, slow), ("kinetrace", ours, quick))
        ]
        print_table(["mixture", "passes", "log-likelihood", "on unseen rows", "seconds", "speed"], table)

        mixture = Mixture(*(each.astype(float) for each in (theirs.weights_, theirs.means_, theirs.covariances_)))
        codebook = FisherCodebook(Reduction([unseen.shape[1]]), [mixture], appended=0)
        expected, slow = timed(lambda: fisher_vector(unseen, theirs), 10)
        found, quick = timed(lambda: codebook.mean([unseen]), 10)
    first, second = np.split(expected[GAUSSIANS:], 2)
    error = np.linalg.norm(found - np.r_[first, -second]) / np.linalg.norm(found)
    table = [
        ["scikit-image", f"{slow:.3f}", "1.0×", ""],
        ["kinetrace", f"{quick:.3f}", f"{slow / quick:.1f}×", f"{error:.0e}"],
    ]
    print_table(["Fisher vector", "seconds", "speed", "relative difference"], table)


if __name__ == "__main__":
    main()
