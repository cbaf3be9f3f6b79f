"""Table 1 of Shi, Zeng, Huang and Wang (2015): what background subtraction saves, and what ViBe costs."""

import time
from pathlib import Path

import cv2

from footage import ICE_DANCING, grey_frames, require_real_data
from kinetrace import TrackerSettings
from kinetrace.features.analysis import Analysis
from kinetrace.features.sources import begin_pass
from kinetrace.trajectories.vibe import ViBe
from kinetrace.video.finding import find_videos
from kinetrace.video.probing import probe
from measuring import print_table
from speed import yardstick_seconds

TRACKERS = {"DT": {"camera": "fixed"}, "iDT": {}, "bIDT": {"subtract_background": True}}


def savings(name: str, videos: list[Path]) -> list[list[object]]:
    """The trackers take turns on each video, so that a busy moment slows them alike."""
    video_settings = Analysis().settled_by(list(map(probe, videos))).video
    counts, sizes, seconds = (dict.fromkeys(TRACKERS, 0) for _ in range(3))
    for video in videos:
        for tracker, settings in TRACKERS.items():
            start = time.process_time()
            for records in begin_pass(video, Analysis(video_settings, TrackerSettings(**settings)), 1):
                counts[tracker], sizes[tracker] = counts[tracker] + len(records), sizes[tracker] + records.nbytes
            seconds[tracker] += time.process_time() - start
    return [
        [
            name,
            t,
            f"{counts[t]:,}",
            f"{sizes[t] / 1e6:.1f}",
            f"{1 - sizes[t] / sizes['iDT']:.0%}",
            f"{seconds[t] / seconds['iDT']:.2f}",
        ]
        for t in TRACKERS
    ]


def vibe_cost(videos: list[Path]) -> float:
    own = yardstick = 0.0
    for video in videos:
        frames, vibe = grey_frames(video), ViBe(seed=0)
        start = time.process_time()
        for frame in frames:
            vibe.foreground(frame)
        own += time.process_time() - start
        yardstick += yardstick_seconds(video)[0]
    return own / yardstick


def main() -> None:
    cv2.setNumThreads(1)
    data = require_real_data()
    sets = {name: list(find_videos(data / name)) for name in ("samples/kth", "ut-interaction-1", "fights")}
    savings("warming up", sets["samples/kth"][:1])
    rows = [row for name, videos in sets.items() for row in savings(name, videos)]
    print_table(["data", "tracker", "trajectories", "MB", "saved against iDT", "time against iDT"], rows)
    timed = {"KTH": sets["samples/kth"], "UT": sets["ut-interaction-1"][::10], "IceDancing": [data / ICE_DANCING]}
    print_table(["video", "ViBe, in yardsticks"], [[name, f"{vibe_cost(each):.3f}"] for name, each in timed.items()])


if __name__ == "__main__":
    main()
