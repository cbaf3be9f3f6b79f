"""The methods that have a backbone, with default settings, beside `auto` and a control, with paired intervals.

Rows that are done are kept in `--results`, so a run resumes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import kinetrace
from footage import require_real_data
from kinetrace.channels.hallucinated import Hallucinated
from kinetrace.model.methods import METHODS
from paired import Hits, print_pairs

DATA = ("fights", "gestures", "ut-interaction-1")
ROWS = ("backbone", "hallucinate", "control", "reused", "fusion", "auto")
PAIRS = (("hallucinate", "control"), ("hallucinate", "backbone"), ("reused", "hallucinate"), ("fusion", "auto"))


class Shuffled(Hallucinated):
    """Every patch gets another's targets."""

    def _sample(self, data, runtime):
        sample = super()._sample(data, runtime)
        return replace(sample, patches=np.random.default_rng(data.seed).permutation(sample.patches))


USUAL = METHODS["hallucinate"]
METHODS["control"] = replace(USUAL, channels={**USUAL.channels, "hallucinated": Shuffled})


def other_streams(given):
    """A model that has seen none of the tested footage."""
    if not (file := given.results / "ucf9.safetensors").exists():
        table = require_real_data() / "ucf9/labels.csv"
        kinetrace.train(table, "hallucinate", timelines=False, jobs=given.jobs).save(file)
    return file


def hits(name, row, given):
    if not (file := given.results / f"{name}-{row}.json").exists():
        options = {"method": "hallucinate", "streams": other_streams(given)} if row == "reused" else {"method": row}
        trials = kinetrace.evaluate(require_real_data() / name / "labels.csv", jobs=given.jobs, **options).trials
        file.write_text(json.dumps([(each.prediction.labels == each.clip.labels, int(each.group)) for each in trials]))
    return Hits(*np.transpose(json.loads(file.read_text())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", nargs="+", default=DATA)
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=ROWS)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    print_pairs({name: {row: hits(name, row, given) for row in given.rows} for name in given.data}, PAIRS)


if __name__ == "__main__":
    main()
