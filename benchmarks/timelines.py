"""How well timelines match recordings that are joined from UT-Interaction clips which the model has not seen.

Each of five folds holds out two sequences. The unrelated motion is surveillance video without a fight,
from other source videos in the test than in training. Idle stretches are a held frame with synthetic noise.
"""

import csv
from itertools import islice

import av
import cv2
import numpy as np

import kinetrace
from footage import require_real_data
from kinetrace.data.reading import read_dataset
from kinetrace.report.timeline_plot import plot_timeline
from kinetrace.video.writing import write_mp4
from measuring import print_table, run_in_folder

FPS, WIDTH, HEIGHT = 30, 320, 240


def fitted(path):
    """A clip's frames at the recording's size, with its sides continued outwards."""
    with av.open(path) as container:
        for frame in container.decode(video=0):
            width = min(frame.width * HEIGHT // frame.height, WIDTH)
            pixels, left = frame.to_ndarray(format="rgb24", width=width, height=HEIGHT), (WIDTH - width) // 2
            yield cv2.copyMakeBorder(pixels, 0, 0, left, WIDTH - width - left, cv2.BORDER_REPLICATE)


def join(path, clips, others, random):
    """Write the clips in random order, each followed by idleness or by one of `others`, if there are any."""
    rows = []

    def frames():
        count, unrelated = 0, iter(random.permutation(others))
        for number, clip in enumerate(random.permutation(clips)):
            shown = list(fitted(clip.path))
            rows.append((path.name, clip.labels[0], count / FPS, (count + len(shown)) / FPS, clip.group))
            if others and number % 2:
                shown += [frame for other in islice(unrelated, 2) for frame in fitted(other.path)]
            elif others:
                noise = random.integers(0, 4, (6, HEIGHT, WIDTH, 1), np.uint8)
                shown += [shown[-1].clip(max=250) + noise[n % 6] for n in range(4 * FPS)]
            count += len(shown)
            yield from shown

    write_mp4(path, frames(), fps=FPS)
    return write_table(path.with_suffix(".csv"), [("path", "label", "start", "end", "group"), *rows])


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def run(folder):
    data = require_real_data()
    actions = read_dataset(data / "ut-interaction-1/labels.csv").clips
    others = [clip for clip in read_dataset(data / "fights/labels.csv").clips if clip.labels == ("noFight",)]
    results = {
        "actions only; trained on clips": [],
        "mixed; trained on clips": [],
        "mixed; trained with background": [],
    }
    for fold in range(5):
        random = np.random.default_rng(fold)
        seen, unseen = ([c for c in actions if (int(c.fold) % 5 == fold) == tested] for tested in (False, True))
        known, unknown = ([c for c in others if (int(c.fold) % 5 == fold) == tested] for tested in (False, True))
        plain, mixed, training = (folder / f"{name}{fold}.mp4" for name in ("plain", "mixed", "training"))
        for path, clips, unrelated in ((plain, unseen, []), (mixed, unseen, unknown), (training, seen, known)):
            if not path.with_suffix(".csv").exists():
                join(path, clips, unrelated, random)
        listed = write_table(
            folder / "clips.csv", [("path", "label", "group"), *((c.path, *c.labels, c.group) for c in seen)]
        )
        on_clips, with_background = kinetrace.train(listed), kinetrace.train(training.with_suffix(".csv"))
        for row, (model, video) in enumerate(((on_clips, plain), (on_clips, mixed), (with_background, mixed))):
            found = kinetrace.timeline(model, video, truth=video.with_suffix(".csv"))
            plot_timeline(found, folder / f"fold{fold}-row{row}.png")
            list(results.values())[row].append(found.agreement)

    def mean(values, form):
        return "" if None in values else format(np.mean(values), form)

    columns = {
        "labelled frames right": lambda a: a.labelled_frame_accuracy,
        "other frames left unlabelled": lambda a: a.unlabelled_frame_accuracy,
        "segment F1 at 0.5": lambda a: a.segment_f1["0.5"],
    }
    table = [
        [
            name,
            *(mean(list(map(of, found)), ".1%") for of in columns.values()),
            mean([a.onset_error_seconds for a in found], ".2f"),
        ]
        for name, found in results.items()
    ]
    print_table(["recording", *columns, "onset error, s"], table)


if __name__ == "__main__":
    run_in_folder(run, __doc__)
