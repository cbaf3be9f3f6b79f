"""Timelines of real recordings from a ceiling camera: with all nine classes, and with falls as the only label."""

import csv
import tempfile
from pathlib import Path

import numpy as np

import kinetrace
from footage import require_real_data
from kinetrace.cli.timeline_text import figures_text
from kinetrace.data.spans import covered
from measuring import print_table


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows():
    source = require_real_data().resolve() / "falls"
    with (source / "labels.csv").open(newline="") as file:
        return [row | {"path": source / row["path"]} for row in csv.DictReader(file)]


def held_out(rows, folder):
    """For each fold, the file of a model that has not seen it, and its recordings."""
    for fold in sorted({row["fold"] for row in rows}):
        if not (model := folder / f"fold{fold}.safetensors").exists():
            kinetrace.train(write_table(folder / "train.csv", [r for r in rows if r["fold"] != fold])).save(model)
        yield model, sorted({row["path"] for row in rows if row["fold"] == fold})


def in_a_loop(rows, folder):
    """Each recording's agreement, from a loop of `train` and `timeline` over the folds."""
    truth = write_table(folder / "truth.csv", rows)
    pairs = ((model, video) for model, videos in held_out(rows, folder) for video in videos)
    return {video: kinetrace.timeline(model, video, truth=truth).agreement for model, video in pairs}


def labels_at(times, bouts, classes):
    """(times, classes): whether any of some bouts, each a start, an end and a label, lies there."""
    spans = (np.reshape([bout[:2] for bout in bouts if bout[2] == name], (-1, 2)) for name in classes)
    return np.transpose([covered(each, times) for each in spans])


def true_bouts(rows, video):
    return [(float(row["start"]), float(row["end"]), row["label"]) for row in rows if row["path"] == video]


def falls_among(bouts):
    return [bout for bout in bouts if bout[2] == "falling"]


def touching(bout, others):
    return [other for other in others if other[0] < bout[1] and other[1] > bout[0]]


def main(folder):
    rows = read_rows()
    figures, looped = kinetrace.evaluate(write_table(folder / "all.csv", rows)).timeline, in_a_loop(rows, folder)
    same = sum(headline(each.agreement) == headline(looped[each.path]) for _, each in figures.recordings)
    print(f"{figures_text(figures)}\n")
    print(f"A loop of train and timeline gives the same for {same} of {len(looped)} recordings.\n")

    whole = {row["path"]: row | {"label": "(scored)", "start": "", "end": ""} for row in rows}
    falls = [row for row in rows if row["label"] == "falling"]
    figures = kinetrace.evaluate(write_table(folder / "falls.csv", [*falls, *whole.values()])).timeline
    print(f"{figures_text(figures)}\n")
    curve = figures.per_class["falling"].thresholds
    print_table(
        ["--min-score", "falls found", "false alarms an hour"],
        [[each.min_score, each.found, f"{each.false_alarms_per_hour:.1f}"] for each in curve],
    )


def headline(agreement):
    return agreement.frame_accuracy, agreement.mean_f1, agreement.segment_f1, agreement.false_alarms


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
