"""A table of accuracies on several data sets, and of their differences on the same clips."""

from typing import NamedTuple

import numpy as np

from kinetrace.evaluation.metrics import resampled_interval
from measuring import print_table


class Hits(NamedTuple):
    """Whether each clip is right, and the number of its group."""

    right: np.ndarray
    groups: np.ndarray


def pooled(each):
    firsts = np.cumsum([0, *(hits.groups.max() + 1 for hits in each)])
    groups = [hits.groups + first for hits, first in zip(each, firsts, strict=False)]
    return Hits(np.concatenate([hits.right for hits in each]), np.concatenate(groups))


def difference(one, other):
    """In points, with a 95% interval from resampling groups."""
    gains = one.right.astype(float) - other.right
    low, high = 100 * np.array(resampled_interval(gains, one.groups, seed=0))
    return f"{100 * gains.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def print_pairs(results, pairs):
    """`results` has `Hits` by data set and then by row."""
    rows = list(next(iter(results.values())))
    columns = results | {"pooled": {row: pooled([each[row] for each in results.values()]) for row in rows}}
    table = [[row, *(f"{each[row].right.mean():.1%}" for each in columns.values())] for row in rows]
    for one, other in pairs:
        if one in rows and other in rows:
            table.append([f"{one} less {other}", *(difference(each[one], each[other]) for each in columns.values())])
    print_table(["row", *columns], table)
