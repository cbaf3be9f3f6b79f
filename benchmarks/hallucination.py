"""Table 1 of Wang, Koniusz and Huynh (2019) for the default deep methods, with a control and paired intervals.

Rows share each fold's features, codebooks and targets, and all use the same head and tuning. Folds
that are done are kept in `--results`, so a run resumes.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from footage import require_real_data
from kinetrace.analysis.metrics import resampled_interval
from kinetrace.datasets.folds import given_folds, link
from kinetrace.datasets.reading import read_dataset
from kinetrace.features.pipeline import stream_features
from kinetrace.features.store import FeatureStore
from kinetrace.methods.backbone import BackboneOnly, BackbonePart
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.fisher import Fisher, FisherPart
from kinetrace.methods.fitting import calibration_folds, choose_analysis
from kinetrace.methods.hallucinate import HallucinatedPart, window_targets
from kinetrace.methods.recipe import Recipe
from kinetrace.runtime import Runtime
from kinetrace.threads import single_threaded_libraries
from measuring import cpu_seconds, print_table

BACKBONES = {"xclip": {}, "i3d": {"name": "i3d", "side": 112}}
STREAMS = {"+ BoW": ["bow"], "+ FV": ["fv1", "fv2"], "+ both (hallucinate)": ["bow", "fv1", "fv2"]}
BASELINE, CONTROL, EXACT = "backbone", "control: shuffled targets", "exact (fusion)"


def run_fold(recipe, data, clips, test, runtime, shared):
    """For each row, whether each test clip is right. `shared` keeps what does not depend on the backbone."""
    usable = ~test & ~np.array([clip.too_short for clip in clips])
    training, targets = [clips[i] for i in np.flatnonzero(usable)], data.targets(data.classes)
    held_out = calibration_folds(data.where(usable), training, targets[usable], recipe)
    examples = TrainingSet(clips=training, targets=targets[usable], held_out=held_out, seed=recipe.seed)
    if not shared:
        shared["targets"] = window_targets(recipe, examples, runtime)
        shared["exact"] = FisherPart(Fisher(recipe)).fit(examples, runtime)

    wanted = {row: np.hstack([shared["targets"][name] for name in names]) for row, names in STREAMS.items()}
    wanted[CONTROL] = np.random.default_rng(recipe.seed).permutation(wanted["+ both (hallucinate)"])
    extra = {row: [HallucinatedPart(recipe).fit_streams(rows, examples)] for row, rows in wanted.items()}
    backbone, right = BackbonePart(flow=False).fit(examples, runtime), {}
    for row, parts in {BASELINE: [], **extra, EXACT: [shared["exact"]]}.items():
        head = BackboneOnly(recipe)
        decisions = head.fit_head([backbone, *parts], examples, runtime.jobs)
        calibration = Calibration.fit(decisions, examples.targets, multi_label=False)
        right[row] = [
            not clips[i].too_short and bool(targets[i, calibration.probabilities(head.decide(clips[i])).argmax()])
            for i in np.flatnonzero(test)
        ]
    return right


def seconds_a_clip(paths, analysis, runtime):
    """CPU time for the features that prediction needs, on one thread and from a cold cache."""
    for chosen in (paths[:1], paths):  # the first starts the worker, and loads the kernels and the network
        with tempfile.TemporaryDirectory() as folder:
            start = cpu_seconds()
            list(stream_features(chosen, analysis, replace(runtime, cache=Path(folder), jobs=1)))
    return (cpu_seconds() - start) / len(paths)


def paired(right, other, groups):
    """The difference in accuracy, with a 95% interval from resampling groups."""
    low, high = 100 * np.array(resampled_interval(right - other, groups, seed=0))
    return f"{100 * (right - other).mean():+.1f} ({low:+.1f} to {high:+.1f})"


def benchmark(name, backbones, given):
    data = read_dataset(require_real_data() / name / "labels.csv")
    folds, setups = given_folds(data), {}
    for backbone in backbones:
        store = FeatureStore(Runtime.of(weights=given.i3d_weights if backbone == "i3d" else None))
        recipe = Recipe.from_table({"method": "hallucinate", "backbone": BACKBONES[backbone]})
        # Every fold of these data sets chooses the same size and rate.
        recipe = replace(recipe, analysis=choose_analysis(data.where(~folds[0].test), recipe, store))
        setups[backbone] = recipe, list(store.features(data.paths, recipe.analysis).values()), store.runtime

    results = {backbone: {} for backbone in backbones}
    for seed in range(3 if name == "fights" else 1):
        for fold in folds:
            shared = {}
            for backbone in [b for b in backbones if not seed or b == "xclip"]:
                recipe, clips, runtime = setups[backbone]
                file = given.results / f"{name}-{backbone}-seed{seed}-fold{fold.name}.json"
                if not file.exists():
                    file.write_text(
                        json.dumps(run_fold(replace(recipe, seed=seed), data, clips, fold.test, runtime, shared))
                    )
                for row, right in json.loads(file.read_text()).items():
                    results[backbone].setdefault(row, {}).setdefault(seed, np.zeros(len(data)))[fold.test] = right

    groups, sample = link([clip.group for clip in data.clips]), data.paths[:: len(data) // 3]
    for backbone, (recipe, _, runtime) in setups.items():
        right = {row: np.mean(list(seeds.values()), axis=0) for row, seeds in results[backbone].items()}
        network = seconds_a_clip(sample, recipe.for_prediction, runtime)
        tracking = seconds_a_clip(sample, replace(recipe.analysis, backbone=None), runtime)
        seeds, table = len(results[backbone][BASELINE]), []
        print(f"{name}, {backbone}, {seeds} seed(s). Tracking alone takes {tracking:.1f} s a clip.\n")
        for row, hits in right.items():
            differences = [paired(hits, right[other], groups) for other in (BASELINE, CONTROL)]
            table.append([row, f"{hits.mean():.1%}", *differences, f"{network + tracking * (row == EXACT):.1f}"])
        print_table(["row", "accuracy", "against backbone", "against control", "CPU seconds a clip"], table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", nargs="+", default=["fights", "ut-interaction-1"])
    parser.add_argument("--backbones", nargs="+", choices=BACKBONES, default=list(BACKBONES))
    parser.add_argument("--i3d-weights", type=Path, metavar="PATH", help="in place of the download")
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    with single_threaded_libraries():
        for name in given.data:
            benchmark(name, given.backbones, given)


if __name__ == "__main__":
    main()
