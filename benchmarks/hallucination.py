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
from kinetrace.channels.backbone import Backbone
from kinetrace.channels.fisher import Fisher, FisherSettings
from kinetrace.channels.hallucinated import Hallucinated, window_targets
from kinetrace.data.folds import given_folds, link
from kinetrace.data.reading import read_dataset
from kinetrace.evaluation.metrics import resampled_interval
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.pipeline import stream_features
from kinetrace.features.store import FeatureStore
from kinetrace.model.fitting import choose_analysis
from kinetrace.model.recipe import Recipe
from measuring import cpu_seconds, print_table
from shared_folds import SharedFold

BACKBONES = {"xclip": {}, "i3d": {"name": "i3d", "side": 112}}
STREAMS = {"+ BoW": ["bow"], "+ FV": ["fv1", "fv2"], "+ both (hallucinate)": ["bow", "fv1", "fv2"]}
BASELINE, CONTROL, EXACT = "backbone", "control: shuffled targets", "exact (fusion)"


def run_fold(recipe, examples, test, runtime, shared):
    """For each row, whether each test clip is right. `shared` keeps what does not depend on the backbone."""
    fold, analysis, settings = SharedFold(examples, test, recipe, runtime), recipe.analysis, recipe.settings["targets"]
    if not shared:
        shared["targets"] = window_targets(settings, fold.training, runtime)
        shared["exact"] = fold.fitted(Fisher(analysis, FisherSettings()))

    wanted = {row: np.hstack([shared["targets"][name] for name in names]) for row, names in STREAMS.items()}
    wanted[CONTROL] = np.random.default_rng(recipe.seed).permutation(wanted["+ both (hallucinate)"])
    backbone = fold.fitted(Backbone(analysis))
    right = {BASELINE: fold.right([backbone])}
    for row, targets in wanted.items():
        streams = Hallucinated(analysis, settings)
        right[row] = fold.right([backbone, fold.fitted(streams, streams.fit_streams(targets, fold.training))])
    return right | {EXACT: fold.right([backbone, shared["exact"]])}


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
        setups[backbone] = recipe, store.examples(data, recipe.analysis), store.runtime

    results = {backbone: {} for backbone in backbones}
    for seed in range(3 if name == "fights" else 1):
        for fold in folds:
            shared = {}
            for backbone in [b for b in backbones if not seed or b == "xclip"]:
                recipe, examples, runtime = setups[backbone]
                file = given.results / f"{name}-{backbone}-seed{seed}-fold{fold.name}.json"
                if not file.exists():
                    file.write_text(
                        json.dumps(run_fold(replace(recipe, seed=seed), examples, fold.test, runtime, shared))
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
