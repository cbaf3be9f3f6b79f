"""How quickly the labelling page answers, in headless Chromium: with the ceiling recordings, and with ten hours.

The ten hours are those recordings joined again and again: in ten copies of one file, and in a single file.
"""

import itertools
import shutil
import subprocess
import time
from contextlib import contextmanager

import av
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import kinetrace
from falls import read_rows, write_table
from measuring import installed, print_table, run_in_folder

TRIES = 12

# Each resolves with the seconds from the next key or click until something shows.
TIMED = """async (until) => {
  const { state } = await import("/page/state.js");
  const [frame, guesses] = [state.frame, JSON.stringify(state.lanes.guesses)];
  const done = {
    frame: () => state.frame !== frame && state.lanes,
    saved: ((lanes) => () => state.lanes !== lanes && !state.unsaved)(state.lanes),
    suggestions: ((seen) => () => seen !== state.lanes && JSON.stringify((seen = state.lanes).guesses) !== guesses)(),
    all: ((began) => () => (began ||= state.overview.learning) && !state.overview.learning)(false),
  };
  window.timed = new Promise((resolve) => {
    for (const type of ["keydown", "pointerdown"]) addEventListener(type, resolve, { once: true, capture: true });
  }).then(({ timeStamp }) => Promise.all(until.map(async (name) => {
    while (!done[name]()) await new Promise((resolve) => setTimeout(resolve, 4));
    return (performance.now() - timeStamp) / 1000;
  })));
}"""


def joined(rows, target, hours):
    """The rows of a file that repeats the recordings' packets."""
    paths, made, seconds = sorted({row["path"] for row in rows}), [], 0.0
    with av.open(str(target), "w") as output:
        for path in itertools.cycle(paths):
            if seconds >= 3600 * hours:
                break
            with av.open(str(path)) as source:
                own = source.streams.video[0]
                stream = output.streams.video[0] if made else output.add_stream_from_template(own)
                packets = [packet for packet in source.demux(own) if packet.size]
                for packet in packets:
                    packet.pts, packet.dts = (
                        each + round(seconds / own.time_base) for each in (packet.pts, packet.dts)
                    )
                    packet.stream = stream
                    output.mux(packet)
                moved = ((row, [round(float(row[name]) + seconds, 2) for name in ("start", "end")]) for row in rows)
                made += [{"label": r["label"], "start": a, "end": b} for r, (a, b) in moved if r["path"] == path]
                seconds += len(packets) / float(own.average_rate)
    return [{"path": target, **row} for row in made]


@contextmanager
def page_of(videos, table):
    with (
        subprocess.Popen(
            [installed("kinetrace"), "label", *videos, "-o", table, "--no-browser", "--quiet"],
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline())
            yield page, psutil.Process(server.pid)
        finally:
            server.terminate()


def timed(page, act, *until):
    page.evaluate(TIMED, until)
    act()
    return page.evaluate("window.timed")


def seek(page, random):
    return timed(page, lambda: page.locator("#ruler").click(position={"x": random.uniform(5, 1000), "y": 8}), "frame")[
        0
    ]


def edit(page, random):
    """Label six seconds somewhere, with any class."""
    seek(page, random)
    page.keyboard.press(key := str(random.integers(1, 10)))
    for _ in range(6):
        timed(page, lambda: page.keyboard.press("Shift+ArrowRight"), "frame")
    return timed(page, lambda: page.keyboard.press(key), "saved", "suggestions", "all")


def measured(videos, rows, table):
    random = np.random.default_rng(0)
    with page_of(videos, write_table(table, rows)) as (page, server):
        page.get_by_text("frame 0").wait_for()
        early = [seek(page, random) for _ in range(TRIES)]
        page.get_by_text("Suggestions are up to date").wait_for(timeout=3_600_000)
        saved, suggestions, everywhere = np.transpose([edit(page, random) for _ in range(TRIES)])
        seeks = early + [seek(page, random) for _ in range(TRIES)]
        nexts = [timed(page, lambda: page.keyboard.press("n"), "frame")[0] for _ in range(TRIES) if stop(page)]
        return [seeks, saved, suggestions, everywhere, nexts], server.memory_info().rss / 1e6


def stop(page):
    page.keyboard.press("Home")
    page.wait_for_timeout(300)
    return True


def main(folder):
    rows, table = read_rows(), []
    hour, whole = joined(rows, folder / "hour0.mp4", 1), joined(rows, folder / "ten-hours.mp4", 10)
    copies = [folder / "hour0.mp4", *(shutil.copy(folder / "hour0.mp4", folder / f"hour{n}.mp4") for n in range(1, 10))]
    studies = {
        "32 minutes, all labelled": (sorted({row["path"] for row in rows}), rows),
        "ten files of an hour, one labelled": (copies, hour),
        "one file of ten hours, all labelled": ([folder / "ten-hours.mp4"], whole),
    }
    for name, (videos, labels) in studies.items():
        times, memory = measured(videos, labels, folder / "labels.csv")
        table.append([name, *(f"{np.median(own):.2f} ({max(own):.2f})" for own in times), f"{memory:.0f} MB"])
        print(*table[-1], sep="; ", flush=True)
    print_table(
        ["median (longest) seconds", "seek", "edit saved", "suggestions", "in all recordings", "Next", "server"], table
    )
    for _ in range(2):  # the second time, from the cache
        start = time.perf_counter()
        list(
            kinetrace.timeline_many(
                kinetrace.train(write_table(folder / "all.csv", rows), seed=_), studies[next(iter(studies))][0]
            )
        )
    print(f"From cached trajectories, train and timeline take {time.perf_counter() - start:.0f} s on the 32 minutes.")


if __name__ == "__main__":
    run_in_folder(main, __doc__)
