"""How extraction scales with a video's length and with cores, and how soon the commands start."""

import statistics
import tempfile
from pathlib import Path

from footage import FPS, write_sample
from measuring import installed, measure, print_table


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        videos = {minutes: Path(folder) / f"{minutes}.mp4" for minutes in (1, 10)}
        for minutes, video in videos.items():
            name = write_sample(video, (320, 240), minutes * 60 * FPS)
        program = installed("DenseTrackStab")
        for preset in ("fast", "original"):  # compile the kernels
            measure(program, videos[1], "-E", 20, "--preset", preset)

        rows, baseline = [], None
        for minutes, jobs in ((1, 1), (1, 2), (10, 1), (10, 2)):
            used = measure(program, videos[minutes], "--preset", "fast", "--jobs", jobs)
            baseline = baseline or used.wall_seconds
            ratio = used.wall_seconds / baseline
            rows.append([minutes, jobs, f"{used.wall_seconds:.1f}", f"{ratio:.2f}", f"{used.peak_mb:.0f} MB"])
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
