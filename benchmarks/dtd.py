"""Table 4 of Shi, Zeng, Huang and Wang (2015), with the default network.

Rows share each fold's codebooks and networks. Folds that are done are kept in `--results`, so a run resumes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from footage import require_real_data
from kinetrace.channels.base import Encoded
from kinetrace.channels.fisher import Fisher
from kinetrace.data.folds import given_folds
from kinetrace.data.reading import read_dataset
from kinetrace.encoding import L2Normalizer, PowerNormalizer
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.store import FeatureStore
from kinetrace.model.fitting import choose_analysis
from kinetrace.model.recipe import Recipe
from measuring import print_table
from shared_folds import Fitted, SharedFold

TRACKERS = {"DT": {"camera": "fixed"}, "iDT": {}, "bIDT": {"subtract_background": True}}


def fisher_vectors(recipe, training, tests, runtime):
    """With and without the square root, from one codebook. The last value of a vector is its stillness."""
    fisher = Fisher(recipe.analysis, replace(recipe.settings["fisher"], power="none"))
    plain = fisher.fit(training, runtime).vectors, np.array(list(map(fisher.encode, tests)))

    def rooted(rows):
        unit = L2Normalizer(sizes=fisher.codebook.part_sizes).transform(PowerNormalizer().transform(rows[:, :-1]))
        moving = np.linalg.norm(rows[:, :-1], axis=1, keepdims=True) / len(fisher.codebook.part_sizes) ** 0.5
        return np.hstack([moving * unit, rows[:, -1:]])

    pairs = {"without": plain, "with": map(rooted, plain)}
    return {power: Fitted(fisher, Encoded(trained), tested) for power, (trained, tested) in pairs.items()}


def run_fold(tracker, recipe, data, test, runtime):
    """For each row and column, how many test clips are right."""
    fold, head = SharedFold(data, test, recipe, runtime), recipe.new_head()
    if tracker == "DT":
        return {"DT with `bow`|without": sum(fold.right([fold.fitted(head.channels["words"])], weighed=False))}
    descriptor = fold.fitted(head.channels["texture"])
    one_fold = descriptor._replace(encoded=replace(descriptor.encoded, held_out=descriptor.encoded.held_out[:1]))
    rows = {f"{tracker}, descriptor alone|without": fold.right([one_fold], weighed=False)}
    for power, fisher in fisher_vectors(recipe, fold.training, fold.tests, runtime).items():
        rows[f"{tracker}|{power}"] = fold.right([fisher], weighed=False)
        rows[f"{tracker} and descriptor, concatenated|{power}"] = fold.right([fisher, one_fold], weighed=False)
        rows[f"{tracker} and descriptor, weighed|{power}"] = fold.right([fisher, descriptor])
    return {cell: sum(right) for cell, right in rows.items()}


def accuracies(name, results):
    data, store = read_dataset(require_real_data() / name / "labels.csv"), FeatureStore(Runtime.of())
    shares = {}
    for tracker, settings in TRACKERS.items():
        for fold in given_folds(data):
            file = results / f"{name}-{tracker}-fold{fold.name}.json"
            if not file.exists():
                recipe = Recipe.from_table({"method": "bow" if tracker == "DT" else "dtd", "tracker": settings})
                recipe = replace(recipe, analysis=choose_analysis(data.where(~fold.test), recipe, store))
                examples = store.examples(data, recipe.analysis)
                file.write_text(json.dumps(run_fold(tracker, recipe, examples, fold.test, store.runtime)))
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
