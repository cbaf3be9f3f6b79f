"""Time, memory and disk of today's defaults beside those of release 0.1.0, in one run.

Each version uses a model that it trained itself. Seconds are CPU time of all processes with `--jobs 1`, unless a row
says otherwise.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import many_clips
from fidelity import BOXING
from footage import ICE_DANCING, loop, require_real_data
from kinetrace.video.writing import write_mp4
from measuring import measure, print_table
from released import COMMIT, released_command
from speed import yardstick_seconds
from timelines import FPS, fitted, write_table

UT, OLD, NEW = "ut-interaction-1", COMMIT, "today"
HELD_OUT = {UT: {"1", "2", "3"}, "ucf9": {"1"}, "fights": {"1"}, "gestures": {"1"}}
BUSY_MINUTES = 6
COUNTS = (2000, 20_000)

# Prints the trajectories and the seconds of each video that it is sent.
EXTRACTOR = """
import sys, time, cv2, kinetrace
cv2.setNumThreads(1)
for line in sys.stdin:
    start = time.process_time()
    print(sum(map(len, kinetrace.stream_trajectories(line.strip(), jobs=1))), time.process_time() - start, flush=True)
"""


class Bench:
    def __init__(self, folder):
        self.folder, self.data = folder, require_real_data().resolve()
        self.commands = {OLD: released_command(folder / "release"), NEW: [sys.executable, "-m", "kinetrace"]}
        for version in self.commands:  # compile the kernels before any clock runs
            model = self.model(version, UT)
            self.run(version, "timeline", model, self.data / ICE_DANCING)

    def run(self, version, *arguments, cache="warm"):
        folder = self.folder / version / cache
        if cache == "cold":
            shutil.rmtree(folder, ignore_errors=True)
        return measure(*self.commands[version], *arguments, "--cache", folder, "--quiet")

    def model(self, version, name):
        if not (path := self.folder / f"{version}-{name}.safetensors").exists():
            self.run(version, "train", self.data / name / "labels.csv", "-o", path)
        return path

    def both(self, name, figure, form="{:.1f}"):
        old, new = map(figure, self.commands)
        return [name, form.format(old), form.format(new), f"{new / old:.2f}"]


def extract(bench):
    cv2.setNumThreads(1)
    sets = {"UT-Interaction": sorted(bench.data.glob(f"{UT}/*/*.avi")), "IceDancing": [bench.data / ICE_DANCING] * 5}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {v: subprocess.Popen([*command[:-2], "-c", EXTRACTOR], **pipes) for v, command in bench.commands.items()}

    def extracted(version, video):
        print(video, file=workers[version].stdin, flush=True)
        return list(map(float, workers[version].stdout.readline().split()))

    yield bench.both("trajectories in `person01_boxing_d1`", lambda v: extracted(v, bench.data / BOXING)[0], "{:,.0f}")
    for name, videos in sets.items():
        seconds = np.sum([[yardstick_seconds(v)[0], *(extracted(each, v)[1] for each in workers)] for v in videos], 0)
        yield bench.both(
            f"extracting {name}, in yardsticks", dict(zip(workers, seconds[1:] / seconds[0], strict=True)).get, "{:.2f}"
        )
    for worker in workers.values():
        worker.communicate()


def timeline(bench):
    """The release takes one video a command."""
    videos, seconds = sorted(bench.data.glob("falls/**/*.mp4")), {}
    for version in bench.commands:
        command = (version, "timeline", bench.model(version, "falls"))
        seconds[version] = sum(bench.run(*command, video, "--jobs", 1, cache="cold").cpu_seconds for video in videos)
    yield bench.both("`timeline` on the falls, cold, a command for each", seconds.get)
    seconds[NEW] = bench.run(*command, *videos, "--jobs", 1, cache="cold").cpu_seconds
    yield bench.both("the same, today in one command", seconds.get)


def predict(bench):
    def cold(version):
        command = ("predict", bench.model(version, "ucf9"), bench.data / "ucf9", "--jobs", 1)
        return bench.run(version, *command, cache="cold").cpu_seconds

    def cached(version):
        command = ("predict", bench.model(version, UT), min(bench.data.glob(f"{UT}/*/*.avi")), "--jobs", 1)
        return np.median([bench.run(version, *command).cpu_seconds for _ in range(5)])

    yield bench.both("`predict` on the UCF101 clips, cold", cold)
    yield bench.both("`predict` of one clip, cached", cached, "{:.2f}")


def evaluate(bench):
    table = bench.data / UT / "labels.csv"
    used = {version: bench.run(version, "evaluate", table, "--jobs", 1, cache="cold") for version in bench.commands}
    yield bench.both("`evaluate` on UT-Interaction, cold", lambda version: used[version].cpu_seconds)


def busy(bench):
    """UT-Interaction clips, enlarged to 640×480 and looped, so that people move all the time."""
    clips, video = sorted(bench.data.glob(f"{UT}/*/*.avi"))[::5], bench.folder / "busy.mp4"
    write_mp4(bench.folder / "once.mp4", (cv2.resize(f, (640, 480)) for path in clips for f in fitted(path)), fps=FPS)
    loop(bench.folder / "once.mp4", video, 60 * BUSY_MINUTES * FPS, FPS)
    used = {v: bench.run(v, "timeline", bench.model(v, UT), video, cache="cold") for v in bench.commands}
    sizes = {v: sum(file.stat().st_size for file in (bench.folder / v / "cold").rglob("*")) for v in bench.commands}
    name = f"`timeline` on {BUSY_MINUTES} busy minutes, on all cores"
    yield bench.both(f"{name}: times real time", lambda v: 60 * BUSY_MINUTES / used[v].wall_seconds)
    yield bench.both("cores kept busy", lambda v: used[v].cpu_seconds / used[v].wall_seconds)
    yield bench.both("peak memory, MB", lambda v: used[v].peak_mb, "{:.0f}")
    yield bench.both("cache, GB an hour", lambda v: sizes[v] / 1e9 * 60 / BUSY_MINUTES, "{:.2f}")


def saved(bench):
    """Models that the release trained, on clips that they have not seen. The figures are today's differences."""
    for name, folds in HELD_OUT.items():
        with (bench.data / name / "labels.csv").open() as file:
            rows = [
                (bench.data / name / row["path"], row["label"], row["fold"] in folds) for row in csv.DictReader(file)
            ]
        table = write_table(bench.folder / "t.csv", [("path", "label"), *(row[:2] for row in rows if not row[2])])
        bench.run(OLD, "train", table, "-o", model := bench.folder / "saved.safetensors")
        scores = []
        for version, command in bench.commands.items():
            cache = ("--cache", bench.folder / version / "warm")
            out = subprocess.check_output([*command, "predict", model, *(r[0] for r in rows if r[2]), "--json", *cache])
            scores.append([list(json.loads(line)["scores"].values()) or [0] for line in out.splitlines()])
        gaps = np.array([np.abs(np.subtract(*pair)).max() for pair in zip(*scores, strict=True)])
        changed = sum(np.argmax(old) != np.argmax(new) for old, new in zip(*scores, strict=True))
        found = f"{changed} labels change; probabilities by {gaps.mean():.3f}, at most {gaps.max():.3f}"
        yield [f"a saved model on {len(gaps)} clips of {name}", "", f"{found}; {sum(gaps > 0.05)} by over 0.05", ""]


def growth(bench):
    """On all cores, with features cached. The release's kernel matrix would not fit."""
    tables = [many_clips.write_table(bench.folder / "many", count) for count in COUNTS]
    bench.run(NEW, "train", tables[0], "-o", model := bench.folder / "many.safetensors")
    bench.run(NEW, "predict", model, bench.folder / "many")
    used = [bench.run(NEW, "train", table, "-o", model) for table in tables]
    for count, usage in zip(COUNTS, used, strict=True):
        times = usage.wall_seconds / used[0].wall_seconds
        found = f"{usage.wall_seconds:.0f} s ({times:.1f} times), {usage.peak_mb:.0f} MB"
        yield [f"`train` on {count:,} small synthetic clips, cached, on all cores", "", found, ""]


def main():
    parts = {part.__name__: part for part in (extract, timeline, predict, evaluate, busy, saved, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the models, clips and caches here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((given.keep or Path(scratch)).resolve())
        print_table(["", OLD, NEW, "ratio"], (row for name in given.only for row in parts[name](bench)))


if __name__ == "__main__":
    main()
