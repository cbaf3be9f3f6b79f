"""What a delay costs and gains: a `Stream` on the held-out recordings from a ceiling camera, against `timeline`."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import kinetrace
from falls import falls_among, held_out, labels_at, read_rows, touching, true_bouts
from kinetrace.live.feed import file_feed
from kinetrace.live.stream import DEFAULT_DELAY_SECONDS
from measuring import print_table, run_in_folder

DELAYS = (1, 2, DEFAULT_DELAY_SECONDS, 8)


def watched(delay, model, video):
    """Each bout's start, end and label, and the time of the frame at which its start was reported."""
    stream, alerts, bouts = kinetrace.Stream(model, delay=delay, jobs=1), {}, []

    def note(events, now):
        for event in events:
            alert = alerts.setdefault((event.start, event.label), now)
            bouts.extend([] if event.end is None else [(event.start, event.end, event.label, alert)])

    for picture in file_feed(video, None, None):
        note(stream.push_image(*picture), picture.seconds)
    note(stream.close(), picture.seconds)
    return bouts


def figures(timelines, truths, found):
    right, waits, false = [], [], 0
    for timeline, true, bouts in zip(timelines, truths, found, strict=True):
        times, classes = timeline.frame_times + 0.02, list(timeline.totals)
        right += list((labels_at(times, true, classes) == labels_at(times, bouts, classes)).all(axis=1))
        alerts = [(fall, touching(fall, falls_among(bouts))) for fall in falls_among(true)]
        waits += [min(each[3] for each in own) - fall[0] for fall, own in alerts if own]
        false += sum(not touching(bout, falls_among(true)) for bout in falls_among(bouts))
    each = " ".join(f"{wait:.1f}" for wait in sorted(waits))
    after = f"{np.median(waits):.1f} (each: {each})" if np.isfinite(waits).all() else ""
    falls = f"{len(waits)} of {sum(len(falls_among(true)) for true in truths)}"
    return [f"{np.mean(right):.1%}", sum(map(len, found)), falls, false, after]


def main(folder):
    rows = read_rows()
    models, videos = zip(*((model, video) for model, own in held_out(rows, folder) for video in own), strict=True)
    timelines, truths = list(map(kinetrace.timeline, models, videos)), [true_bouts(rows, video) for video in videos]
    found = [[(b.start, b.end, b.label, np.inf) for b in each.intervals] for each in timelines]
    table = [["timeline", *figures(timelines, truths, found)]]
    with ProcessPoolExecutor() as pool:
        for delay in DELAYS:
            found = list(pool.map(partial(watched, delay), models, videos))
            table.append([f"{delay:g} s", *figures(timelines, truths, found)])
    print_table(
        ["delay", "frames right", "bouts", "falls found", "false falls", "alert after a fall's start, s"], table
    )


if __name__ == "__main__":
    run_in_folder(main, __doc__)
