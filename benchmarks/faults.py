"""Kill runs at random moments and feed them damaged files, and count what goes wrong. All clips are synthetic.

Wrong is a traceback, a hang, a result unlike an undisturbed run's, or an output that is lost or half written.
"""

import argparse
import contextlib
import io
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import numpy as np
import psutil

from kinetrace.cli.app import app
from kinetrace.data.synthetic import FPS, render, write_clips
from kinetrace.errors import KinetraceError

_PATIENCE_SECONDS = 300
_SMALL = ("--set", "fisher.gaussians=8", "--jobs", "2", "--quiet")
_FORMATS = {"mp4": "libx264", "avi": "mpeg4", "mkv": "libx264", "webm": "libvpx", "ts": "libx264", "mov": "mjpeg"}


class Trial:
    def __init__(self, folder, seed):
        self.folder, self.random, self.faults, self.seen = folder, np.random.default_rng(seed), [], Counter()
        self.clips = list(write_clips(folder / "clips", per_class=3, seed=0, frames=30))
        self.train = ("train", "clips", "-o", "out/model", *_SMALL)
        self.commands = {self.train: None, ("extract", "clips", "-o", "out", *_SMALL): None}
        for command in self.commands:
            self.reset()
            start = time.monotonic()
            self.finish(self.start(command), "an undisturbed run")
            self.commands[command] = time.monotonic() - start, self.outputs()
            if command == self.train:
                shutil.copy(folder / "out/model", folder / "model")

    def reset(self):
        for name in ("out", "cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def start(self, command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = [sys.executable, "-m", "kinetrace", *map(str, command), "--cache", "cache"]
        return subprocess.Popen(words, cwd=self.folder, start_new_session=True, **pipes)

    def finish(self, process, what, statuses=(0,)):
        """Its workers share its standard error, so this also waits for them."""
        try:
            out, err = process.communicate(timeout=_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            self.faults.append(f"{what}: a hang")
            return "", ""
        if "Traceback" in err or process.returncode not in statuses:
            self.faults.append(f"{what}: status {process.returncode}: {err[-1500:]}")
        return out, err

    def outputs(self):
        """Each finished file's content. An archive also holds the time at which it was written."""
        files = [path for path in (self.folder / "out").rglob("[!.]*") if path.is_file()]
        return {f: [a.tobytes() for a in np.load(f).values()] if f.suffix == ".npz" else f.read_bytes() for f in files}

    def damaged(self, data):
        if self.random.random() < 0.4:
            return data[: self.random.integers(len(data))]
        changed = np.frombuffer(data, np.uint8).copy()
        reach = min(len(data), 600) if self.random.random() < 0.4 else len(data)  # headers matter most
        changed[self.random.integers(reach, size=self.random.choice([1, 4, 40]))] ^= np.uint8(
            self.random.integers(1, 256)
        )
        return changed.tobytes()

    def kill(self, number):
        command, (seconds, expected) = list(self.commands.items())[number % 2]
        way = ("SIGKILL", "SIGINT", "a worker", "SIGTERM", "SIGKILL to all")[number % 5]
        delay, model = self.random.uniform(0.2, 0.9 * seconds), self.folder / "out/model"
        what = f"{command[0]}, {way} after {delay:.2f} s"
        self.reset()
        if command == self.train:
            model.parent.mkdir()
            model.write_bytes(b"an earlier model")
        process = self.start(command)
        time.sleep(delay)
        workers = [child.pid for child in psutil.Process(process.pid).children()]
        victims = {"a worker": workers[:1], "SIGKILL to all": [process.pid, *workers]}.get(way, [process.pid])
        self.seen["kills that hit"] += bool(victims) and process.poll() is None
        for pid in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, getattr(signal, way, signal.SIGKILL))
        self.finish(process, what, (0,) if way == "a worker" else (0, 130, 143, -2, -9, -15))
        left = self.outputs()
        if any(content not in (expected[file], b"an earlier model") for file, content in left.items()):
            self.faults.append(f"{what}: an output is half written")
        if command == self.train and model not in left:
            self.faults.append(f"{what}: the earlier model is lost")
        for entry in sorted(self.folder.glob("cache/*/*.features"))[::3]:
            entry.write_bytes(self.damaged(entry.read_bytes()))
            self.seen["damaged cache entries"] += 1
        self.finish(self.start(command), f"the run after {what}")
        if self.outputs() != expected:
            self.faults.append(f"the run after {what}: another result")

    def damage_videos(self, count):
        whole = {suffix: _encoded(suffix, codec) for suffix, codec in _FORMATS.items()}
        (self.folder / "bad").mkdir()
        for number in range(count):
            suffix = list(whole)[number % len(whole)]
            (self.folder / f"bad/{number}.{suffix}").write_bytes(self.damaged(whole[suffix]))
        command = ("predict", "model", "bad", self.clips[0], "--json", "--quiet")
        (cold, named), (warm, _) = (self.finish(self.start(command), "damaged videos", (0, 1)) for _ in range(2))
        judged = [json.loads(line)["path"] for line in cold.splitlines()]
        unaccounted = [
            f
            for f in (self.folder / "bad").iterdir()
            if (f"bad/{f.name}" in judged) == (f"error: bad/{f.name}:" in named)
        ]
        if cold != warm or unaccounted or str(self.clips[0]) not in judged:
            self.faults.append(f"damaged videos: the cached run differs, or a result is missing: {unaccounted}")
        self.seen.update({"damaged videos": count, "of them refused": count + 1 - len(judged)})

    def damage_files(self, count):
        """These run in this process, where any exception but kinetrace's own would be a traceback."""
        rows = [f"{p.relative_to(self.folder)},{p.parent.name},g{n % 3},0.1,0:01.1" for n, p in enumerate(self.clips)]
        table, model = "\n".join(["path,label,group,start,end", *rows]).encode(), (self.folder / "model").read_bytes()
        bad, cache = self.folder / "damaged.csv", ("--cache", self.folder / "cache")
        expected = _in_process("predict", self.folder / "model", self.clips[0], "--json", *cache)
        for number in range(count):
            bad.write_bytes(self.damaged(model if number % 2 else table))
            try:
                if number % 2 == 0:
                    _in_process("train", bad, "-o", self.folder / "scratch", *_SMALL, *cache)
                elif _in_process("predict", bad, self.clips[0], "--json", *cache) not in ("", expected):
                    self.faults.append(f"damaged file {number}: a damaged model gave another result")
            except Exception as error:
                self.faults.append(f"damaged file {number}: {error!r}")
            self.seen["damaged models" if number % 2 else "damaged tables"] += 1


def _in_process(*words):
    out = io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(KinetraceError, SystemExit),
    ):
        app(list(map(str, words)))
    return out.getvalue()


def _encoded(suffix, codec):
    file = io.BytesIO()
    with av.open(file, "w", format={"mkv": "matroska", "ts": "mpegts"}.get(suffix, suffix)) as container:
        stream = container.add_stream(codec, rate=FPS, width=160, height=120)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for pixels in render("wave", np.random.default_rng(0), frames=30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def run(folder, *, kills, damaged, seed):
    trial = Trial(folder, seed)
    for number in itertools.count():  # a run may end before its kill
        if trial.seen["kills that hit"] >= kills:
            break
        trial.kill(number)
    trial.damage_videos(damaged // 2)
    trial.damage_files(damaged - damaged // 2)
    return trial


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=40)
    parser.add_argument("--damaged", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        done = run(Path(scratch), **vars(parser.parse_args()))
    print(*done.faults, f"{len(done.faults)} faults in {dict(done.seen)}", sep="\n")
    sys.exit(bool(done.faults))
