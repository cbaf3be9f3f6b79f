"""Table 4 of Shi, Zeng, Huang and Wang (2015), with the default network.

Rows share each fold's codebooks and networks. Folds that are done are kept in `--results`, so a run resumes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from footage import require_real_data
from kinetrace.datasets.folds import given_folds
from kinetrace.datasets.reading import read_dataset
from kinetrace.encoding import L2Normalizer, PowerNormalizer
from kinetrace.features.store import FeatureStore
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.dtd import DescriptorPart, Dtd
from kinetrace.methods.fisher import Fisher, FisherPart
from kinetrace.methods.fitting import calibration_folds, choose_analysis
from kinetrace.methods.recipe import Recipe
from kinetrace.runtime import Runtime
from kinetrace.threads import single_threaded_libraries
from measuring import print_table

TRACKERS = {"DT": {"camera": "fixed"}, "iDT": {}, "bIDT": {"subtract_background": True}}


class Remembered:
    """A fitted part, whose vectors of the test clips are computed once for all rows."""

    def __init__(self, vectors, tests, held_out_vectors=lambda fold: None):
        self.vectors, self.tests, self.held_out_vectors = vectors, tests, held_out_vectors

    def encode(self, number):
        return self.tests[number]


def fisher_parts(recipe, examples, tests, runtime):
    """With and without the square root, from one codebook. The last value of a vector is its stillness."""
    fisher = Fisher(replace(recipe, fisher=replace(recipe.fisher, power="none")))
    part = FisherPart(fisher).fit(examples, runtime)
    plain = [part.vectors, np.array(list(map(part.encode, tests)))]

    def rooted(rows):
        unit = L2Normalizer(sizes=fisher.encoder.part_sizes_).transform(PowerNormalizer().transform(rows[:, :-1]))
        moving = np.linalg.norm(rows[:, :-1], axis=1, keepdims=True) / len(fisher.encoder.part_sizes_) ** 0.5
        return np.hstack([moving * unit, rows[:, -1:]])

    return {"without": Remembered(*plain), "with": Remembered(*map(rooted, plain))}


def run_fold(tracker, recipe, data, clips, test, runtime):
    """For each row and column, how many test clips are right. As in `evaluate`, one that is not judged is wrong."""
    usable = ~test & ~np.array([clip.too_short for clip in clips])
    training, targets = [clips[i] for i in np.flatnonzero(usable)], data.targets(data.classes)
    held_out = calibration_folds(data.where(usable), training, targets[usable], recipe)
    examples = TrainingSet(clips=training, targets=targets[usable], held_out=held_out, seed=recipe.seed)
    tests, truth = [clips[i] for i in np.flatnonzero(test)], targets[test]

    def right(method, held_out_decisions, shown):
        calibration = Calibration.fit(held_out_decisions, examples.targets, multi_label=False)
        guesses = [calibration.probabilities(method.decide(each)).argmax() for each in shown]
        return sum(bool(t[g]) and not clip.too_short for t, g, clip in zip(truth, guesses, tests, strict=True))

    def head(parts, join):
        method = Dtd(replace(recipe, dtd=replace(recipe.dtd, join=join)))
        return right(method, method.fit_head(parts, examples, runtime.jobs), range(len(tests)))

    if tracker == "DT":
        method = recipe.new_method()
        return {"DT with `bow`|without": right(method, method.fit(examples, runtime), tests)}
    network = DescriptorPart(recipe).fit(examples, runtime)
    descriptor = Remembered(network.vectors, list(map(network.encode, tests)), network.held_out_vectors)
    counts = {f"{tracker}, descriptor alone|without": head([descriptor], "alone")}
    for power, fisher in fisher_parts(recipe, examples, tests, runtime).items():
        counts[f"{tracker}|{power}"] = head([fisher], "concatenated")
        for join in ("concatenated", "weighed"):
            counts[f"{tracker} and descriptor, {join}|{power}"] = head([fisher, descriptor], join)
    return counts


def accuracies(name, results):
    data, store = read_dataset(require_real_data() / name / "labels.csv"), FeatureStore(Runtime.of())
    shares = {}
    for tracker, settings in TRACKERS.items():
        for fold in given_folds(data):
            file = results / f"{name}-{tracker}-fold{fold.name}.json"
            if not file.exists():
                recipe = Recipe.from_table({"method": "bow" if tracker == "DT" else "dtd", "tracker": settings})
                recipe = replace(recipe, analysis=choose_analysis(data.where(~fold.test), recipe, store))
                clips = list(store.features(data.paths, recipe.analysis).values())
                file.write_text(json.dumps(run_fold(tracker, recipe, data, clips, fold.test, store.runtime)))
            for cell, count in json.loads(file.read_text()).items():
                shares[cell] = shares.get(cell, 0) + count / len(data)
    return shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", nargs="+", default=["ut-interaction-1", "fights"])
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    for name in given.data:
        with single_threaded_libraries():
            cells = {cell: f"{share:.1%}" for cell, share in accuracies(name, given.results).items()}
        rows = dict.fromkeys(cell.split("|")[0] for cell in cells)
        table = [[row, cells[f"{row}|without"], cells.get(f"{row}|with", "")] for row in rows]
        print_table([name, "without power normalisation", "with"], table)


if __name__ == "__main__":
    main()
