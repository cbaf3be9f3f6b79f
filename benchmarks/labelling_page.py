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

# From the next key or click on, it notes the seconds until each of some things shows.
TIMED = """async (wanted) => {
  const { state } = await import("/page/state.js");
  const before = { ...state, guesses: JSON.stringify(state.lanes.guesses) };
  let [hasLearned, lanes] = [false, state.lanes];
  const shows = {
    frame: () => state.frame !== before.frame,
    saved: () => state.lanes !== before.lanes && !state.unsaved,
    everywhere: () => (hasLearned ||= state.overview.learning) && !state.overview.learning,
    suggestions: () =>
      shows.everywhere() || (lanes !== state.lanes && JSON.stringify((lanes = state.lanes).guesses) !== before.guesses),
  };
  window.timed = new Promise((resolve) => {
    for (const type of ["keydown", "pointerdown"]) addEventListener(type, resolve, { once: true, capture: true });
  }).then(({ timeStamp }) => Promise.all(wanted.map(async (name) => {
    while (!shows[name]()) await new Promise((resolve) => setTimeout(resolve, 4));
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


def timed(page, act, *wanted):
    page.evaluate(TIMED, wanted)
    act()
    return page.evaluate("window.timed")


def seek(page, random):
    """By a click in the strip that shows the whole recording."""
    place = {"x": random.uniform(0.01, 0.9) * page.locator("#ruler").bounding_box()["width"], "y": 8}
    return timed(page, lambda: page.locator("#ruler").click(position=place), "frame")[0]


def key(page, name, *wanted):
    return timed(page, lambda: page.keyboard.press(name), *wanted)


def edit(page, random):
    """Label six seconds anywhere, with another class. The seek comes while the last edit's figure is being computed."""
    sought, there = seek(page, random), page.locator("#on-screen li").all_inner_texts()
    names = page.locator("#lane-names .name").all_inner_texts()
    digit = random.choice([str(number) for number, name in enumerate(names, 1) if name not in there])
    page.keyboard.press(digit)
    for _ in range(6):
        key(page, "Shift+ArrowRight", "frame")
    return sought, *key(page, digit, "saved", "suggestions", "everywhere")


def measured(videos, rows, table):
    random = np.random.default_rng(0)
    with page_of(videos, write_table(table, rows)) as (page, server):
        page.get_by_text("frame 0").wait_for(timeout=120_000)
        at_first = [seek(page, random) for _ in range(TRIES)]
        page.get_by_text("Suggestions are up to date").wait_for(timeout=3_600_000)
        times = np.transpose([edit(page, random) for _ in range(TRIES)])
        return [at_first, *times], server.memory_info().rss / 1e6


def main(folder):
    rows, table = read_rows(), []
    paths, copies = sorted({row["path"] for row in rows}), [folder / f"hour{number}.mp4" for number in range(10)]
    studies = {
        "32 minutes, all labelled": (paths, rows),
        "ten copies of an hour, one labelled": (copies, joined(rows, copies[0], 1)),
        "one file of ten hours, all labelled": ([folder / "long.mp4"], joined(rows, folder / "long.mp4", 10)),
    }
    for copy in copies[1:]:
        shutil.copy(copies[0], copy)
    for name, (videos, labels) in studies.items():
        shutil.rmtree(folder / "labels-files", ignore_errors=True)
        times, memory = measured(videos, labels, folder / "labels.csv")
        table.append([name, *(f"{np.median(own):.2f} ({max(own):.2f})" for own in times), f"{memory:.0f} MB"])
        print(*table[-1], sep="; ", flush=True)
    steps = ["a seek, while tracking", "later", "an edit is saved", "new suggestions", "in all recordings"]
    print_table(["seconds: median (longest)", *steps, "the server's memory"], table)
    start = time.perf_counter()
    model = kinetrace.train(write_table(folder / "all.csv", rows), size=240)  # as the page has tracked them
    list(kinetrace.timeline_many(model, paths))
    print(f"From cached trajectories, train and timeline take {time.perf_counter() - start:.0f} s on the 32 minutes.")


if __name__ == "__main__":
    run_in_folder(main, __doc__)
