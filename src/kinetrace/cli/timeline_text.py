"""Timelines and their figures as text."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from kinetrace.cli.columns import columns
from kinetrace.text import clock_time, percent

if TYPE_CHECKING:
    from kinetrace import Timeline
    from kinetrace.evaluation.timeline_figures import TimelineFigures
    from kinetrace.timelines.agreement import Agreement

_Range = tuple[float, float] | None


def intervals_text(timeline: "Timeline") -> str:
    rows = [
        [each.label, clock_time(each.start, 2), clock_time(each.end, 2), f"{each.score:.2f}", str(each.box)]
        for each in timeline.intervals
    ]
    return columns([["Label", "Start", "End", "Score", "Box"], *rows]) if rows else "Nothing was recognised."


def totals_text(timeline: "Timeline") -> str:
    rows = [["Class", "Count", "Total time", "First onset"]]
    for name, total in timeline.totals.items():
        onset = "-" if total.first_onset is None else clock_time(total.first_onset, 2)
        rows.append([name, str(total.count), clock_time(total.seconds, 2), onset])
    if not (found := timeline.agreement):
        return columns(rows)
    events = [[name, *map(str, (c.found, c.missed, c.false_alarms))] for name, c in found.per_class.items()]
    figures = _figures(found, None, None)
    if found.trained_share:
        figures.append(["Trained on", f"{found.trained_share:.1%} of this video, so these figures are too good"])
    tables = [columns(rows), columns([["True bouts", "Found", "Missed", "False alarms"], *events])]
    return "\n\n".join([*tables, columns(figures, numbers=False)])


def totals_json(timeline: "Timeline") -> str:
    totals = {name: asdict(total) for name, total in timeline.totals.items()}
    agreement = timeline.agreement and asdict(timeline.agreement)
    facts = {"path": str(timeline.path), "duration": timeline.duration, "classes": totals, "agreement": agreement}
    return json.dumps(facts | _region(timeline))


def intervals_json(timeline: "Timeline") -> list[str]:
    where = {"path": str(timeline.path)} | _region(timeline)
    return [
        json.dumps({"start": b.start, "end": b.end, "label": b.label, "score": b.score, **where, "box": b.box})
        for b in timeline.intervals
    ]


def _region(timeline: "Timeline") -> dict[str, str]:
    return {} if timeline.region is None else {"region": timeline.region}


def figures_text(found: "TimelineFigures") -> str:
    rows = [["Class", "Found", "Missed", "Recall (95% interval)", "False alarms", "An hour (95% interval)", "Frame F1"]]
    for name, c in found.per_class.items():
        recall = "{:.0%} ({:.0%} to {:.0%})".format(c.recall or 0, *c.recall_interval) if c.recall_interval else "-"
        rate = "{:.1f} ({:.1f} to {:.1f})".format(c.false_alarms_per_hour, *c.false_alarms_per_hour_interval)
        rows.append([name, str(c.found), str(c.missed), recall, str(c.false_alarms), rate, percent(c.f1)])
    count = len({(each.path, each.area) for _, each in found.recordings})
    title = f"Timelines of {count} recording{'s' if count > 1 else ''}, {clock_time(found.seconds)} in all"
    figures = _figures(found, found.frame_accuracy_interval, found.mean_f1_interval)
    return "\n\n".join([title, columns(figures, numbers=False), columns(rows)])


def _figures(found: "Agreement", accuracy: _Range, mean_f1: _Range) -> list[list[str]]:
    parts = f"{percent(found.labelled_frame_accuracy)} of labelled frames, {percent(found.unlabelled_frame_accuracy)}"
    return [
        ["Frame accuracy", f"{_within(found.frame_accuracy, accuracy)}: {parts} of the others"],
        ["Mean F1", _within(found.mean_f1, mean_f1)],
        ["Segment F1", ", ".join(f"{percent(f1)} at overlap {least}" for least, f1 in found.segment_f1.items())],
        ["False alarms", f"{found.false_alarms} ({found.false_alarms_per_hour:.1f} an hour)"],
        ["Onset error", "-" if found.onset_error_seconds is None else f"{found.onset_error_seconds:.2f} s (median)"],
    ]


def _within(share: float, interval: _Range) -> str:
    return f"{share:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})" if interval else f"{share:.1%}"
