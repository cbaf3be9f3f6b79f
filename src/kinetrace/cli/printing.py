"""Results as text, JSON and CSV."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinetrace.cli.columns import columns
from kinetrace.cli.timeline_text import figures_text
from kinetrace.execution.overwriting import TRIAL_COLUMNS
from kinetrace.report.tables import region_cells, region_columns, write_csv
from kinetrace.text import clock_time, percent, printable
from kinetrace.trajectories.settings import TrackerSettings

if TYPE_CHECKING:
    from kinetrace import Comparison, Evaluation, Explanation, Model, Prediction
    from kinetrace.export.naming import Extracted

_MAX_MATRIX_CLASSES = 25
_MAX_LINES = 20
_CHOICES = {
    ("mirror", True): "yes, left and right count for little",
    ("mirror", False): "no, left and right count",
    ("camera", "moving"): "may move, so its motion is removed",
    ("camera", "fixed"): "fixed, so all motion is kept",
}
_LISTS = ("problems", "missing", "shortfalls", "duplicates", "near_duplicates")


def training_text(output: Path, model: "Model") -> str:
    video, preset = model.recipe.analysis.video, model.recipe.analysis.tracker.preset
    size = f"{video.size} px" if video.size else "each video's own size"
    scale = f"{size} and {video.fps:g} fps" if video.fps else f"{size}, frame by frame,"
    tool = model.recipe.analysis.backbone.name if model.recipe.analysis.backbone else f"the {preset} preset"
    left_out = f" ({len(model.skipped)} left out)" if model.skipped else ""
    length = model.recipe.analysis.tracker.length
    steps = "" if length == TrackerSettings().length else f" and trajectories of {length} steps"
    written = (
        f"Wrote {printable(output)}: {model.recipe.method}, {len(model.classes)} classes, "
        f"{model.training_clips} clips{left_out}, analysed at {scale} with {printable(tool)}{steps}"
    )
    lines = [written, *(f"  {name}: {_choice(name, value)}" for name, value in model.choices.items())]
    if model.from_regions:
        lines.append("  regions: learned as if filmed alone, so give --region to predict, timeline and watch")
    if model.training_seconds:
        rows = [["Learned from", "Seconds"], *([name, f"{n:,.1f}"] for name, n in model.training_seconds.items())]
        lines += ["", columns(rows)]
    return "\n".join(lines)


def _choice(name: str, value: Any) -> str:
    if name == "weights":
        return ", ".join(f"{channel} {weight:.2f}" for channel, weight in value.items())
    return _CHOICES[name, value]


def extraction_text(result: "Extracted") -> str:
    count = "" if result.trajectories is None else f"\t{result.trajectories} trajectories"
    return f"{printable(result.path)}\t{printable(result.output)}{count}"


def prediction_text(prediction: "Prediction") -> str:
    if prediction.reason:
        verdict = f"no label: {prediction.reason}"
    else:
        verdict = ", ".join(f"{name} ({prediction.scores[name]:.2f})" for name in prediction.labels)
    cells = [prediction.path, prediction.region, verdict or "none of the classes"]
    return "\t".join(printable(cell) for cell in cells if cell is not None)


def prediction_json(prediction: "Prediction", model: "Model") -> str:
    verdict = {"labels": prediction.labels} if model.multi_label else {"label": prediction.label}
    unjudged = {"label": None, "reason": prediction.reason} if prediction.reason else {}
    region = {} if prediction.region is None else {"region": prediction.region}
    return json.dumps({"path": str(prediction.path), **region, **verdict, "scores": prediction.scores, **unjudged})


def write_predictions(path: Path, predictions: Sequence["Prediction"], model: "Model") -> None:
    header = ["path", "labels" if model.multi_label else "label", "reason"]
    header += [*region_columns(p.area for p in predictions), *(f"score:{c}" for c in model.classes)]
    rows = (
        [
            str(p.path),
            "; ".join(p.labels),
            p.reason or "",
            *region_cells(p.region, p.area),
            *map("{:.6f}".format, p.scores.values()),
        ]
        for p in predictions
    )
    write_csv(path, [header, *rows])


def write_trials(path: Path, result: "Evaluation") -> None:
    regions = region_columns(trial.clip.region for trial in result.trials)
    header = [*TRIAL_COLUMNS, *regions, *(f"score:{name}" for name in result.classes)]
    rows = []
    for trial in result.trials:
        row = trial.to_dict()
        row |= {name: "; ".join(row[name]) for name in ("true", "predicted")} | {"right": int(row["right"])}
        scores = [f"{row['scores'][name]:.6f}" if name in row["scores"] else "" for name in result.classes]
        region = region_cells(None, trial.clip.region) or [""] * len(regions)
        rows.append([*(row[name] for name in TRIAL_COLUMNS), *region, *scores])
    write_csv(path, [header, *rows])


def evaluation_text(result: "Evaluation") -> str:
    low, high = result.accuracy_interval
    folds = f"{len(result.folds)} folds" if len(result.folds) > 1 else "one test set"
    grouping = (
        "grouped: no group was split between training and test"
        if result.grouped
        else "not grouped: if clips share a person or a recording, the figures may be too high (see --group-by)"
    )
    summary = [
        ["Accuracy", f"{result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})"],
        ["Majority baseline", percent(result.majority_baseline)],
        ["Mean class accuracy", percent(result.mean_class_accuracy)],
        ["Mean average precision", percent(result.mean_average_precision)],
        ["Tested", f"{result.method} on {result.clips} clips, in {folds}"],
        ["Folds", grouping],
    ]
    if own := result.benchmark:
        splits = "; ".join(f"{name}: {score:.1%}" for name, score in own.splits.items())
        extent = "complete" if own.complete else f"partial, so not comparable: {'; '.join(own.shortfalls)}"
        summary[-1:] = [
            ["Benchmark", f"{own.name}, {extent}"],
            ["Its figure", f"{own.score:.1%} {own.metric.replace('_', ' ')} ({splits})"],
        ]
    per_class = [["Class", "Clips", "Precision", "Recall", "Average precision", "Not judged"]]
    for name, c in result.per_class.items():
        per_class.append(
            [
                name,
                str(c.clips),
                *map(percent, (c.precision, c.recall, c.average_precision)),
                str(c.unjudged),
            ]
        )
    parts = [columns(summary, numbers=False), columns(per_class), _confusion_text(result)]
    if result.timeline:
        parts[:0] = [
            figures_text(result.timeline),
            "Clips that were cut at the true boundaries, as predict judges them",
        ]
    return "\n\n".join(parts)


def _confusion_text(result: "Evaluation") -> str:
    names = result.classes
    if len(names) > _MAX_MATRIX_CLASSES:
        worst = [[f"{true} as {said}", str(count)] for true, said, count in result.commonest_confusions()]
        return columns([["Commonest confusions (--json has the matrix)", "Clips"], *worst])
    rows = [
        [f"{i:>2} {name}", *map(str, row)] for i, (name, row) in enumerate(zip(names, result.confusion, strict=True), 1)
    ]
    return columns([["True \\ predicted", *(str(i + 1) for i in range(len(names)))], *rows])


def comparison_text(comparison: "Comparison") -> str:
    rows = [["Method", "Accuracy", "95% interval", "mAP", "Best's lead", "Training a fold", "Predicting 1 s", "Model"]]
    for each in comparison.contenders:
        result, lead = each.evaluation, each.behind_best
        rows.append(
            [
                each.method,
                percent(result.accuracy),
                " to ".join(map(percent, result.accuracy_interval)),
                percent(result.mean_average_precision),
                "-" if each.method == comparison.best else f"{100 * lead.gain:.1f}{' (noise)' * lead.within_noise}",
                f"{each.training_seconds:.1f} s",
                "-" if each.prediction_cost is None else f"{each.prediction_cost:.2f} s",
                f"{each.model_bytes / 1e6:.1f} MB",
            ]
        )
    if timelines := [each.evaluation.timeline for each in comparison.contenders if each.evaluation.timeline]:
        rows[0] += ["Frames right", "Segment F1"]
        for row, found in zip(rows[1:], timelines, strict=True):
            row += [percent(found.frame_accuracy), percent(found.segment_f1["0.5"])]
    return f"{columns(rows)}\n\n{comparison.verdict}"


def explanation_text(found: "Explanation", output: Path) -> str:
    scores, shares = found.prediction.scores, found.shares
    rival = max((name for name in scores if name != found.label), key=scores.__getitem__)
    sentences = [f"Wrote {output}: {found.label} ({scores[found.label]:.0%}), against {rival} ({scores[rival]:.0%})."]
    if weight := abs(shares).sum():
        share = shares[shares > 0].sum() / weight
        sentences.append(
            f"Of the motion that counts, {share:.0%} speaks for {found.label} and {1 - share:.0%} against."
        )
    if len(found.evidence) > 1 and found.evidence.max() > 0:
        sentences.append(f"The evidence is strongest at {clock_time(found.times[found.evidence.argmax()], 1)}.")
    if not len(shares):
        sentences.append(
            "This method follows no motion to draw." if len(found.times) else "Nothing moves, and that is the evidence."
        )
    elif abs(found.other) > weight / 10:
        sentences.append(
            f"What cannot be drawn, such as how the scene looks, speaks {'for' if found.other > 0 else 'against'} it."
        )
    return printable(" ".join(sentences))


def facts_text(facts: Mapping[str, Any]) -> str:
    rows = []
    for name, value in facts.items():
        shown = len(value) if name == "unreadable" else value  # each of those is named as an error
        lines = list(map(_plain, value)) if name in _LISTS and value else [_plain(shown)]
        if len(lines) > _MAX_LINES:
            lines = [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES:,} more (--json lists all)"]
        rows += [["" if i else name.replace("_", " "), line] for i, line in enumerate(lines)]
    return columns(rows, numbers=False)


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        inner = {
            name: f"({_plain(each)})" if isinstance(each, Mapping) else _plain(each) for name, each in value.items()
        }
        return "; ".join(f"{name}: {text}" for name, text in inner.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)
