"""What extraction costs on one thread, decoding included: in yardsticks, frames a second and memory.

The yardstick is the CPU time of OpenCV's Farnebäck flow over the same frames. It is measured in the
same run, video by video, so the ratio holds on a busy or a different machine.
"""

import argparse
import cProfile
import pstats
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import cv2

from footage import ICE_DANCING, grey_frames, real_data, write_sample
from kinetrace import stream_trajectories
from measuring import installed, measure, print_table

SIZES = {(160, 120): 240, (320, 240): 240, (1280, 720): 60}  # and the frames at each
STAGES = {
    "decoding": ("decoding.pictures", "framing.grey"),
    "pyramid": ("pyramid.shrink",),
    "corner strength": ("corners.corner_strengths",),
    "flow": ("sparse.prepare", "sparse.between"),
    "camera": ("matching.spread_points", "matching.match_points", "homography.fit_homography", "pyramid.at_levels"),
    "tracking": ("live_tracks.seed", "live_tracks.advance", "foreground.travels_by_itself", "verifying.verified"),
    "histograms": ("describing.patches", "describing.collect"),
}


def yardstick_seconds(video: Path) -> tuple[float, int]:
    frames, start = grey_frames(video), time.process_time()
    for a, b in pairwise(frames):
        cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 3, 10, 2, 5, 1.1, 0)
    return time.process_time() - start, len(frames)


def extract(video: Path) -> int:
    return sum(map(len, stream_trajectories(video, jobs=1)))


def compare(name: str, videos: list[Path], peer: Path | None, repeats: int) -> list[object]:
    commands = {"original": [installed("DenseTrackStab"), "--jobs", 1]} | ({"peer": [peer]} if peer else {})
    total: Counter[str] = Counter()
    for video in videos * repeats:
        seconds, frames = yardstick_seconds(video)
        start = time.process_time()
        total.update(yardstick=seconds, frames=frames, trajectories=extract(video), fast=time.process_time() - start)
        for key, (program, *flags) in commands.items():
            total[key] += measure(program, video, *flags).cpu_seconds
    memory = measure(installed("DenseTrackStab"), videos[0], "--preset", "fast", "--jobs", 1).peak_mb
    costs = [f"{total[k] / total['yardstick']:.2f} ({total['frames'] / total[k]:.0f} fps)" for k in ("fast", *commands)]
    return [name, f"{total['trajectories'] / total['frames']:.0f}", f"{memory:.0f} MB", *costs]


def profile(video: Path, frames: int) -> list[str]:
    """Milliseconds a frame in each stage of the default preset, then in the rest."""
    with cProfile.Profile() as profiler:
        extract(video)
    stats = pstats.Stats(profiler)
    spent = {f"{Path(file).stem}.{name}": row[3] for (file, _, name), row in stats.stats.items()}
    seconds = [sum(spent[function] for function in functions) for functions in STAGES.values()]
    return [f"{1000 * s / frames:.2f}" for s in (*seconds, stats.total_tt - sum(seconds))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="measure these in place of the real data")
    parser.add_argument("--peer", type=Path, metavar="PATH", help="a real DenseTrackStab, to time in the same run")
    parser.add_argument("--ut-clips", type=int, default=60, metavar="N", help="how many of the 60 to use")
    given = parser.parse_args()
    cv2.setNumThreads(1)

    sets = {video.name: [video] for video in given.videos}
    if not sets and (data := real_data()):
        ut = sorted(data.glob("ut-interaction-1/*/*.avi"))[:: max(60 // given.ut_clips, 1)]
        sets = {"IceDancing": [data / ICE_DANCING], f"UT-Interaction, {len(ut)} clips": ut}
    with tempfile.TemporaryDirectory() as folder:
        profiles = {}
        for (width, height), frames in SIZES.items():
            video = Path(folder) / f"{height}.mp4"
            name = f"{write_sample(video, (width, height), frames)}, H.264, {width}×{height}"
            if not profiles:  # compile the kernels before any clock runs
                extract(video)
                measure(installed("DenseTrackStab"), video)
            sets[name], profiles[f"{width}×{height}"] = [video], profile(video, frames)
        rows = [compare(name, videos, given.peer, 1 if len(videos) > 1 else 2) for name, videos in sets.items()]
    print("Cost in yardsticks. DenseTrackStab is timed as a whole process, with its start and its text.\n")
    header = ["video", "trajectories a frame", "peak memory", "default preset", "DenseTrackStab", "peer"]
    print_table(header[: len(rows[0])], rows)
    print("Milliseconds a frame, default preset, under the profiler.\n")
    print_table(["size", *STAGES, "other"], [[size, *times] for size, times in profiles.items()])


if __name__ == "__main__":
    main()
