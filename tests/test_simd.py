import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kinetrace import simd
from kinetrace.simd import load, store

pytestmark = pytest.mark.kernels


@numba.njit
def operations(table, out):
    a, b = load(table, (0, 0)), load(table, (1, 0))
    results = (
        (2 - a) * b / 4 + simd.ramp(),
        simd.where_less(a, b, simd.floor(a), simd.sqrt(simd.absolute(b))),
        simd.minimum(a, b) - simd.maximum(a, 1),
        simd.pick(a, 7 - simd.ramp()),
        simd.exp(0 - simd.absolute(a)),
        simd.splat(simd.total(a)),
        simd.splat(simd.largest(b)),
        simd.splat(simd.less_bits(a, b)),
    )
    for i, row in enumerate(simd.transpose(results)):
        store(out, (i, 0), row)


@given(arrays(np.float32, (2, 8), elements=st.floats(-50, 50, width=32)))
def test_operations_match_numpy(table):
    a, b = table
    expected = [
        (2 - a) * b / 4 + np.arange(8),
        np.where(a < b, np.floor(a), np.sqrt(abs(b))),
        np.minimum(a, b) - np.maximum(a, 1),
        a[::-1],
        np.exp(-abs(a)),
        *(np.full(8, value) for value in (a.sum(), b.max(), (a < b) @ 2 ** np.arange(8))),
    ]
    out = np.empty((8, 8), np.float32)
    operations(table, out)
    np.testing.assert_allclose(out.T, expected, rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(out.T[4], expected[4], rtol=1e-5)


@numba.njit
def regroupings(values, starts, out):
    evens, odds = simd.unzip(load(values, 0), load(values, 8))
    for i, row in enumerate((evens, odds) + simd.zip_up(evens, odds) + simd.load_fours(values, starts, 0, 1)):  # noqa: RUF005
        store(out, (i, 0), row)


@given(arrays(np.int32, 8, elements=st.integers(0, 35)), arrays(np.uint8, 32, elements=st.integers(0, 15)))
def test_values_are_regrouped(starts, offsets):
    values, out, picked = np.arange(40, dtype=np.float32), np.empty((8, 8), np.float32), np.zeros(32, np.uint8)
    regroupings(values, starts, out)
    expected = [values[:16:2], values[1:16:2], values[:8], values[8:16], *(starts + i for i in (1, 2, 3, 4))]
    np.testing.assert_array_equal(out, expected)
    copy_sixteen(values.astype(np.uint8), offsets, picked)
    np.testing.assert_array_equal(picked, [0] * 16 + list(offsets[16:] + 3))


@numba.njit
def copy_sixteen(values, offsets, out):
    simd.copy_picked(values, 3, offsets, 16, out)


@pytest.mark.parametrize("index", [(0, 9), (0, -1), (2, 0)])
def test_bounds_checking_covers_every_lane(index):
    read = numba.njit(boundscheck=True)(lambda table, at: simd.total(load(table, at)))
    assert read(np.ones((2, 16), np.float32), (1, 8)) == 8
    with pytest.raises(IndexError):
        read(np.ones((2, 16), np.float32), index)
