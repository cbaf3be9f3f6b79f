"""The rows of Table 1 of Wang, Koniusz and Huynh (2019), by their own network on real clips, with a control.

It is `recipes/wang2019-hallucinate.toml` without flow and without augmented views. The rows of a fold share its
codebooks and targets. Folds that are done are kept in `--results`, so a run resumes.
"""

import argparse
import json
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np

from footage import require_real_data
from kinetrace.channels.targets import Targets
from kinetrace.data.folds import given_folds, link
from kinetrace.data.reading import read_dataset
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.store import FeatureStore
from kinetrace.model.fitting import choose_analysis
from kinetrace.model.recipe import Recipe
from kinetrace.networks.learner import Learner
from paired import Hits, print_pairs

ALL = ("bow", "fv1", "fv2")
ROWS = {"HAF only": (), "+ BoW": ALL[:1], "+ FV": ALL[1:], "+ both": ALL, "control": ALL, "exact": ALL}
PAIRS = (("+ both", "HAF only"), ("+ both", "control"), ("exact", "HAF only"))


def papers_recipe():
    table = tomllib.loads((Path(__file__).parents[1] / "recipes/wang2019-hallucinate.toml").read_text())
    table["backbone"]["flow"], table["network"]["views"] = False, 0
    return Recipe.from_table(table)


def run_fold(recipe, examples, test, runtime):
    """For each row, whether each test clip is right. A clip is one window."""
    clips, labels, settings = examples.selections, examples.targets(examples.classes), recipe.settings["network"]
    books = Targets(recipe.settings["targets"], recipe.analysis.tracker, settings.power, settings.power_strength)
    books.fit(examples.where(~test).selections, recipe.seed, runtime)
    vectors = [next(books.of(clip)) for clip in clips]
    inputs, right = np.array([clip.windows.sequence[0].T[..., None] for clip in clips]), {}
    for row, names in ROWS.items():
        learner = Learner(settings, exact=row == "exact")
        learner.build(inputs.shape[1:], {name: len(vectors[0][name]) for name in names}, labels.shape[1], recipe.seed)
        sketched = learner.sketch({name: np.array([each[name] for each in vectors]) for name in names})
        trained = np.flatnonzero(~test)
        owners = np.random.default_rng(recipe.seed).permutation(trained) if row == "control" else trained
        wanted, tested = ({key: rows[which] for key, rows in sketched.items()} for which in (owners, test))
        options = {"multi_label": False, "cache": runtime.feature_cache, "runtime": runtime}
        learner.fit(inputs[None, trained], wanted, labels[trained], **options)
        right[row] = (learner.logits(inputs[test], tested).argmax(axis=1) == labels[test].argmax(axis=1)).tolist()
    return right


def benchmark(name, given):
    data, recipe = read_dataset(require_real_data() / name / "labels.csv"), papers_recipe()
    store, groups = (
        FeatureStore(Runtime.of(weights=given.weights, jobs=given.jobs)),
        link([c.group for c in data.clips]),
    )
    results = {row: Hits(np.zeros(len(data)), groups) for row in ROWS}
    for fold in given_folds(data):
        if not (file := given.results / f"paper-{name}-{fold.name}.json").exists():
            settled = replace(recipe, analysis=choose_analysis(data.where(~fold.test), recipe, store))
            right = run_fold(settled, store.examples(data, settled.analysis), fold.test, store.runtime)
            file.write_text(json.dumps(right))
        for row, right in json.loads(file.read_text()).items():
            results[row].right[fold.test] = right
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", nargs="+", default=["fights", "ut-interaction-1"])
    parser.add_argument("--weights", type=Path, metavar="PATH", help="I3D's, in place of the download")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    with single_threaded_libraries():
        print_pairs({name: benchmark(name, given) for name in given.data}, PAIRS)


if __name__ == "__main__":
    main()
