import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data.spans import common, covered, total, union, without

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


@given(spans, spans)
def test_spans_behave_as_sets(one, other):
    a, b = ({time for start, end in each for time in range(start, end)} for each in (one, other))
    one, other = union(one), union(other)
    for found, expected in ((one, a), (common(one, other), a & b), (without(one, other), a - b)):
        assert set(np.flatnonzero(covered(found, np.arange(31)))) == expected
        assert total(found) == len(expected)
        assert (np.diff(found.ravel()) > 0).all()
