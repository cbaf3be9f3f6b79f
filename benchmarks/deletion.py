"""Whether `explain` is right about which trajectories matter on UT-Interaction, and what it costs beside `predict`."""

import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

import kinetrace
from footage import require_real_data
from kinetrace.data.reading import read_dataset
from kinetrace.execution.runtime import Runtime
from kinetrace.features.pipeline import features_of
from kinetrace.features.selection import Selection
from measuring import print_table


def drops(model, video):
    """How far the decision value falls without the top fifth of the trajectories, and without a random fifth;
    then the same for the probability.
    """
    found, clip = kinetrace.explain(model, video), features_of(video, model.recipe.analysis, Runtime.of())
    records, index = np.concatenate(list(clip.records())), model.classes.index(found.label)
    decisions, scores = [], []
    for order in (found.shares.argsort(), np.random.default_rng(0).permutation(clip.count)):
        kept = records[np.sort(order[: round(0.8 * clip.count)])]
        rest = Selection(clip.recording.with_records(kept))
        decisions.append(found.decision - model.head.decide(rest)[index])
        scores.append(found.prediction.scores[found.label] - model.judge(rest).scores[found.label])
    return *decisions, *scores


def cold_seconds(work):
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        work(cache)
        return time.perf_counter() - start


def explain_and_draw(model, video, cache):
    with mock.patch("kinetrace.report.overlay.encode_mp4", lambda file, frames: sum(1 for _ in frames)):
        kinetrace.draw_explanation(kinetrace.explain(model, video, cache=cache), Path(cache, "a.mp4"))


def main():
    clips = read_dataset(require_real_data() / "ut-interaction-1/labels.csv").clips
    tested, rows = [clip.path for clip in clips if int(clip.fold) > 8], []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "training.csv")
        table.write_text("path,label\n" + "".join(f"{c.path},{c.labels[0]}\n" for c in clips if c.path not in tested))
        for method in ("auto", "fisher", "bow"):
            model = kinetrace.train(table, method, overrides=["auto.refuse=false"] if method == "auto" else None)
            fallen = np.mean([drops(model, video) for video in tested], axis=0)
            explain_and_draw(model, tested[0], folder)
            predicting = sum(cold_seconds(lambda cache, m=model, v=v: m.predict(v, cache=cache)) for v in tested)
            explaining = sum(cold_seconds(lambda cache, m=model, v=v: explain_and_draw(m, v, cache)) for v in tested)
            rows.append([method, *(f"{each:.3f}" for each in fallen), f"{explaining / predicting:.1f}"])
    header = ["decision: top fifth", "random fifth", "probability: top fifth", "random fifth", "time against `predict`"]
    print_table(["method", *header], rows)


if __name__ == "__main__":
    main()
