"""Timelines of real recordings from a ceiling camera: with all nine classes, and with falls as the only label."""

import csv
import tempfile
from pathlib import Path

import kinetrace
from footage import require_real_data
from kinetrace.cli.timeline_text import figures_text
from measuring import print_table


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def in_a_loop(rows, folder):
    """Each recording's agreement, from a loop of `train` and `timeline` over the folds."""
    truth, found = write_table(folder / "truth.csv", rows), {}
    for fold in sorted({row["fold"] for row in rows}):
        model = kinetrace.train(write_table(folder / "train.csv", [row for row in rows if row["fold"] != fold]))
        for video in {row["path"] for row in rows if row["fold"] == fold}:
            found[video] = kinetrace.timeline(model, video, truth=truth).agreement
    return found


def main(folder):
    source = require_real_data().resolve() / "falls"
    with (source / "labels.csv").open(newline="") as file:
        rows = [row | {"path": source / row["path"]} for row in csv.DictReader(file)]
    figures, looped = kinetrace.evaluate(source / "labels.csv").timeline, in_a_loop(rows, folder)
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
