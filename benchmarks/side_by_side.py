"""Two held-out recordings from a ceiling camera in one picture: by regions, by movers, and as a whole.

Each is joined with the next of its fold, so it is once on the left and once on the right. The shorter one stands still
at its end.
"""

from itertools import chain, islice, repeat

import av
import numpy as np

import kinetrace
from falls import falls_among, held_out, labels_at, read_rows, touching, true_bouts
from kinetrace.video.writing import write_mp4
from measuring import print_table, run_in_folder

WIDTH, HEIGHT, FPS = 320, 240, 25
HALVES = {"left": (0, 0, WIDTH, HEIGHT), "right": (WIDTH, 0, WIDTH, HEIGHT)}


def endless(video):
    with av.open(video) as container:
        for frame in container.decode(video=0):
            yield (pixels := frame.to_ndarray(format="rgb24"))
    yield from repeat(pixels)


def bouts_of(timeline, side=None):
    """Those whose box has its centre in one half."""
    own = (each for each in timeline.intervals if side is None or (each.box.x + each.box.w / 2 >= WIDTH) == side)
    return [(each.start, each.end, each.label) for each in own]


def main(folder):
    rows, same, counts = read_rows(), [], {}
    for model, videos in held_out(rows, folder):
        alone = list(kinetrace.timeline_many(model, videos))
        for pair in zip(alone, chain(alone[1:], alone[:1]), strict=True):
            if not (both := folder / f"{pair[0].path.stem}-{pair[1].path.stem}.mp4").exists():
                frames = map(np.hstack, zip(*(endless(each.path) for each in pair), strict=True))
                write_mp4(both, islice(frames, max(len(each.frame_times) for each in pair)), fps=FPS)
            regions = list(kinetrace.timeline_many(model, both, regions=HALVES))
            movers, whole = (kinetrace.timeline(model, both, whole_frame=each) for each in (False, True))
            for side, own in enumerate(pair):
                times, classes, true = own.frame_times + 0.02, list(own.totals), falls_among(true_bouts(rows, own.path))
                ours, theirs = (labels_at(times, bouts_of(each), classes) for each in (own, regions[side]))
                same += list((ours == theirs).all(axis=1))
                found_alone = [fall for fall in true if touching(fall, falls_among(bouts_of(own)))]
                ways = {"alone": own, "--region": regions[side], "by movers": movers, "--whole-frame": whole}
                for name, timeline in ways.items():
                    falls = falls_among(bouts_of(timeline, None if timeline is own else side))
                    found = sum(bool(touching(fall, falls)) for fall in found_alone)
                    false = sum(not touching(bout, true) for bout in falls if bout[0] < own.duration)
                    counts[name] = counts.get(name, 0) + np.array([found, false])
    print(f"With --region, {np.mean(same):.1%} of frames have the labels that they have alone.\n")
    print_table(["", "falls found, in their own half", "false falls"], [[name, *own] for name, own in counts.items()])


if __name__ == "__main__":
    run_in_folder(main, __doc__)
