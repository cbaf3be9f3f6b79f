"""How extraction scales with a video's length and with cores, and how soon the commands start."""

import statistics
import tempfile
from pathlib import Path

from footage import FPS, write_sample
from measuring import Usage, installed, measure, print_table


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        videos = {minutes: Path(folder) / f"{minutes}.mp4" for minutes in (1, 10)}
        for minutes, video in videos.items():
            name = write_sample(video, (320, 240), minutes * 60 * FPS)
        program = installed("DenseTrackStab")
        for preset in ("fast", "original"):  # compile the kernels
            measure(program, videos[1], "-E", 20, "--preset", preset)

        def run(minutes: int, jobs: int) -> Usage:
            return measure(program, videos[minutes], "--preset", "fast", "--jobs", jobs)

        # The short runs stand on both sides of the long ones, so that a machine's moods fall on all alike.
        runs: dict[tuple[int, int], list[Usage]] = {}
        for minutes, jobs in [(1, 1), (1, 2)] * 2 + [(10, 1), (10, 2)] + [(1, 1), (1, 2)]:
            runs.setdefault((minutes, jobs), []).append(run(minutes, jobs))
        medians = {key: statistics.median_low(usages) for key, usages in runs.items()}
        rows = [
            [*key, f"{u.wall_seconds:.1f}", f"{u.wall_seconds / medians[1, 1].wall_seconds:.2f}", f"{u.peak_mb:.0f} MB"]
            for key, u in medians.items()
        ]
        print(f"DenseTrackStab --preset fast on {name}, looped, at 320×240.\n")
        print_table(["minutes of video", "threads", "seconds", "ratio to the first", "peak memory"], rows)

        starts = {
            "kinetrace --help": [installed("kinetrace"), "--help"],
            "DenseTrackStab -h": [program, "-h"],
            "DenseTrackStab VIDEO -E 15": [program, videos[1], "-E", 15],
        }
        rows = [[k, f"{statistics.median(measure(*c).wall_seconds for _ in range(5)):.2f}"] for k, c in starts.items()]
        print_table(["command", "seconds to finish"], rows)


if __name__ == "__main__":
    main()
