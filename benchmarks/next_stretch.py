"""Whether the labelling page's "Next" picks better stretches than chance does.

A stand-in for the user answers from the true labels, until a quarter of two folds' recordings is labelled. The third
fold's recordings are the test, and nothing that is fitted sees them.
"""

import argparse
import csv
import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import kinetrace
from falls import labels_at, read_rows, true_bouts, write_table
from footage import require_real_data
from kinetrace.data.clips import SCORED, Scoring
from kinetrace.data.reading import read_dataset
from kinetrace.data.spans import common, total, union
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.store import FeatureStore
from kinetrace.labelling.learning.choosing import Candidates, Chooser
from kinetrace.labelling.learning.settling import settled
from kinetrace.labelling.learning.short_cells import Basis
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.learning.suggesting import Lesson, Suggester
from kinetrace.model.recipe import Recipe
from kinetrace.timelines.intervals import Limits, find_intervals
from kinetrace.video.regions import Viewport
from measuring import print_table
from timelines import join

NONE = union([])
SHARE = 0.25
REFIT_EVERY = 4  # stretches. The page refits after each, so this is the harder case


def scoring(bouts, known):
    """What a user who has scored some spans has marked."""
    spans = {name: common(union(b[:2] for b in bouts if b[2] == name), known) for name in {b[2] for b in bouts}}
    return Scoring({name: own for name, own in spans.items() if len(own)}, known, NONE, known)


def by_next(lessons, truths, seed):
    lessons, chooser, turn = list(lessons), Chooser(seed), 0
    wanted = SHARE * sum(total(each.stretches.spans) for each in lessons)
    while sum(total(each.scoring.known) for each in lessons) < wanted:
        if turn % REFIT_EVERY == 0:
            judgements = list(map(Suggester.fit(lessons, multi_label=False).judge, lessons))
        number, stretch, _ = chooser.next(list(map(Candidates.of, lessons, judgements)))
        lessons[number], turn = answered(lessons[number], truths[number], stretch), turn + 1
    return lessons


def by_chance(lessons, truths, seed):
    lessons, wanted = list(lessons), SHARE * sum(total(each.stretches.spans) for each in lessons)
    everything = [(number, own) for number, each in enumerate(lessons) for own in range(len(each.stretches.spans))]
    for number, stretch in np.random.default_rng(seed).permutation(everything):
        if sum(total(each.scoring.known) for each in lessons) < wanted:
            lessons[number] = answered(lessons[number], truths[number], stretch)
    return lessons


def answered(lesson, bouts, stretch):
    scored = union([*lesson.scored, lesson.stretches.spans[stretch]])
    return replace(lesson, scoring=scoring(bouts, scored), scored=scored)


def saved_model(lessons, paths, recipe, folder):
    rows = [
        {"path": path, "label": name, "start": start, "end": end}
        for path, each in zip(paths, lessons, strict=True)
        for name, spans in ({SCORED: each.scoring.known} | each.scoring.bouts).items()
        for start, end in spans.tolist()
    ]
    return kinetrace.train(write_table(folder / "labels.csv", rows), config=recipe.table())


def mean_f1(rows, found, clocks):
    """Of the frames of all recordings together."""
    classes, pairs = sorted({row["label"] for row in rows}), []
    for path, intervals in found.items():
        bouts = true_bouts(rows, path), [(each.start, each.end, each.label) for each in intervals]
        pairs.append([labels_at(clocks[path].seconds[:-1], own, classes) for own in bouts])
    true, said = (np.c_[own, ~own.any(axis=1)] for own in map(np.vstack, zip(*pairs, strict=True)))
    true, said = (own[:, true.any(axis=0)] for own in (true, said))  # joined clips have no background
    return 100 * np.mean(2 * (true & said).sum(axis=0) / (true.sum(axis=0) + said.sum(axis=0)))


def one_seed(rows, seed, folder, *, saves):
    """Mean F1 by the way of choosing, and by what judges."""
    store, found, clocks = FeatureStore(Runtime.of()), {}, {}
    folds = {row["path"]: row["fold"] for row in rows}
    for fold in sorted(set(folds.values())):
        pool, tests = ([path for path in folds if (folds[path] == fold) == is_test] for is_test in (False, True))
        recipe = settled(Recipe.from_table({}), list(map(Viewport, pool)), folder, store)
        videos = {each.path: video for each, video in store.features(map(Viewport, folds), recipe.analysis).items()}
        clocks |= {path: video.summary.clock for path, video in videos.items()}
        stretches = {path: Stretches.of(Viewport(path), clocks[path], seed) for path in folds}
        basis = Basis.fit([(videos[path], stretches[path]) for path in pool], recipe, store.runtime)
        blank = {p: Lesson(basis.cells(videos[p], store.runtime), stretches[p], scoring([], NONE), NONE) for p in folds}
        for way in (by_chance, by_next):
            lessons = way([blank[path] for path in pool], [true_bouts(rows, path) for path in pool], seed)
            suggester = Suggester.fit(lessons, multi_label=False)
            for path in tests:
                scores = suggester.judge(blank[path]).scores
                found.setdefault(("suggestions", way), {})[path] = find_intervals(scores, Limits.of(scores.actions))
            for each in kinetrace.timeline_many(saved_model(lessons, pool, recipe, folder), tests) if saves else ():
                found.setdefault(("saved model", way), {})[each.path] = each.intervals
    return {key: mean_f1(rows, own, clocks) for key, own in found.items()}


def joined_rows(name, folder):
    """Of three recordings, each of a data set's clips from other groups."""
    clips, rows = read_dataset(require_real_data() / name / "labels.csv").clips, []
    for fold in range(3):
        path, own = folder / f"joined{fold}.mp4", [clip for clip in clips if int(clip.fold) % 3 == fold]
        with join(path, own, [], np.random.default_rng(fold)).open(newline="") as file:
            rows += [row | {"path": path, "fold": fold} for row in csv.DictReader(file)]
    return rows


def main(rows, folder, seeds, saves):
    results = []
    for seed in range(seeds):
        results.append(one_seed(rows, seed, folder, saves=saves))
        print(f"seed {seed}:", *(f"{judge} {way.__name__} {f1:.1f};" for (judge, way), f1 in results[-1].items()))
    table = []
    for judge in dict.fromkeys(judge for judge, _ in results[0]):
        chance, chosen = (np.array([each[judge, way] for each in results]) for way in (by_chance, by_next))
        gain = f"{np.mean(chosen - chance):+.1f} ± {np.std(chosen - chance, ddof=1) / seeds**0.5:.1f}"
        table.append([judge, f"{chance.mean():.1f}", f"{chosen.mean():.1f}", gain])
    print_table(["mean F1 of", "random stretches", '"Next"', "gain, with its standard error"], table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--quick", action="store_true", help="measure the suggestions alone, and train no models")
    parser.add_argument(
        "--joined", metavar="SET", help="join the clips of this data set, such as ucf9, and label those"
    )
    options = parser.parse_args()
    logging.getLogger("kinetrace").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch, single_threaded_libraries():
        labels = joined_rows(options.joined, Path(scratch)) if options.joined else read_rows()
        main(labels, Path(scratch), options.seeds, not options.quick)
