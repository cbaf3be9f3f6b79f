"""How training grows from 300 to 3,000 distinct synthetic clips, each time from a cold cache."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from kinetrace.data.synthetic import ACTIONS, FPS, render
from kinetrace.execution.threads import Threads, job_count
from kinetrace.video.writing import write_mp4
from measuring import installed, measure, print_table

COUNTS = (300, 3000)


def main(folder):
    def written(number):
        action = list(ACTIONS)[number % len(ACTIONS)]
        if not (path := folder / f"{number}.mp4").exists():
            write_mp4(path, render(action, np.random.default_rng(number), frames=30), fps=FPS)
        return f"{path.name},{action}\n"

    with Threads(job_count(None)) as pool:
        lines = list(pool.map(written, range(max(COUNTS))))
    used = []
    for count in COUNTS:
        (table := folder / "clips.csv").write_text("".join(["path,label\n", *lines[:count]]))
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            used.append(measure(installed("kinetrace"), "train", table, "-o", folder / "model", "--cache", cache, "-q"))
    rows = [
        [
            count,
            f"{usage.wall_seconds:.0f}",
            f"{usage.wall_seconds / used[0].wall_seconds:.1f}",
            f"{usage.peak_mb:.0f} MB",
        ]
        for count, usage in zip(COUNTS, used, strict=True)
    ]
    print_table(["clips", "seconds", "against the first", "peak memory"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the clips here")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().keep or Path(scratch))
