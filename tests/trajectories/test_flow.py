"""Each flow kernel beside a NumPy twin that says what it computes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from kinetrace import TrackerSettings
from kinetrace.simd import whole_lanes
from kinetrace.trajectories.flow import FAST, ORIGINAL
from kinetrace.trajectories.flow.expansion import TERMS, expand, terms_at
from kinetrace.trajectories.flow.median import exact_median, sparse_median
from kinetrace.trajectories.flow.refinement import enlarge, refine
from kinetrace.trajectories.flow.tvl1 import _minimise, tvl1_flow
from kinetrace.trajectories.pyramid import Pyramid, flow_at
from support import framed, moving_square, one_level, texture

pytestmark = pytest.mark.kernels

sides, seeds = st.integers(4, 45), st.integers(0, 1000)
methods = pytest.mark.parametrize("method", [FAST, ORIGINAL], ids=["fast", "original"])


def padded(flow):
    return np.pad(flow, ((0, 0), (0, 0), (0, whole_lanes(flow.shape[2]) - flow.shape[2]))).astype(np.float32)


def expanded(image, method):
    pyramid = one_level(*image.shape[::-1])
    return terms_at(expand(pyramid, pyramid.shrink(image), method.filters), pyramid.table, 0)


def terms_of(expansion, width):
    return expansion[:, : TERMS * width].reshape(-1, width, TERMS).transpose(2, 0, 1).astype(float)


def expansion_twin(image, radius):
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    weights = np.exp(-(x**2 + y**2) / (2 * 1.5**2))
    basis = np.array([x, y, x**2, y**2, 2 * x * y, x**0])
    fit = np.linalg.solve(basis * weights @ basis.T, basis * weights).reshape(6, 2 * radius + 1, -1)
    return np.array([ndimage.correlate(image.astype(float), taps, mode="nearest") for taps in fit[:5]])


def refinement_twin(earlier, later, flow, camera, how):
    _, height, width = earlier.shape
    y, x = np.mgrid[: height : how.row_step, :width]
    earlier = earlier[:, :: how.row_step]
    moved = np.tensordot(camera, [x, y, x**0], 1)
    to_x, to_y = moved[:2] / moved[2] + flow
    room = np.min([np.floor(to_x), width - 2 - np.floor(to_x), np.floor(to_y), height - 2 - np.floor(to_y)], axis=0)
    seen = np.array([ndimage.map_coordinates(term, [to_y, to_x], order=1, mode="nearest") for term in later])
    seen = np.where(room >= 0, seen, earlier * np.reshape([0, 0, 1, 1, 1], (5, 1, 1)))
    distances = np.array([x, width - 1 - x, y, height - 1 - y])
    weight = np.select([distances < 2, distances < 5], [0.14, 0.4472], 1).prod(axis=0)
    if how.margin:
        weight *= np.minimum(room, distances.min(axis=0)) >= how.margin
    q = ((earlier + seen) / 2)[[[2, 4], [4, 3]]]
    r = (earlier - seen)[:2] / 2 + np.einsum("ijyx,jyx->iyx", q, flow)

    def pooled(values):
        values = values * weight**2
        for axis, half in ((-1, how.across), (-2, how.down)):
            values = ndimage.correlate1d(values, np.r_[half[:0:-1], half], axis, mode="nearest")
        return values

    (gxx, gxy), (_, gyy) = pooled(np.einsum("kiyx,kjyx->ijyx", q, q))
    pull = how.damping * (gxx + gyy)
    gxx, gyy, (gx, gy) = gxx + pull, gyy + pull, pooled(np.einsum("kiyx,kyx->iyx", q, r)) + pull * flow
    return np.array([gyy * gx - gxy * gy, gxx * gy - gxy * gx]) / (gxx * gyy - gxy**2 + 0.001)


@methods
@given(sides, sides, seeds)
def test_expansion(method, height, width, seed):
    image = texture(height, width, seed)
    found = terms_of(expanded(image, method), width)
    np.testing.assert_allclose(found, expansion_twin(image, len(method.filters[0]) - 1), atol=1e-3)


@methods
@given(sides, sides, seeds)
def test_refinement(method, height, width, seed):
    random = np.random.default_rng(seed)
    earlier, later = (expanded(texture(height, width, seed + i, 2), method) for i in (0, 1))
    start = random.normal(0, 3, (2, height, width))[:, :: method.refinement.row_step].astype(np.float32)
    camera = np.eye(3) + random.normal(size=(3, 3)) * [[0.02, 0.02, 2], [0.02, 0.02, 2], [1e-4, 1e-4, 0]]
    flow = padded(start)
    refine(earlier, later, width, camera, method.refinement, flow)
    expected = refinement_twin(terms_of(earlier, width), terms_of(later, width), start, camera, method.refinement)
    np.testing.assert_allclose(flow[..., :width], expected, rtol=1e-2, atol=1e-2)


def test_wild_flow_stays_inside_the_arrays_and_harms_only_its_neighbours():
    expansion, flow = expanded(texture(30, 24), ORIGINAL), np.zeros((2, 30, 24), np.float32)
    flow[:, :10] = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 1e30, -1e9], (2, 10, 24))
    refine(expansion, expansion, 24, np.eye(3), ORIGINAL.refinement, flow)
    assert abs(flow[:, 15:22, :16]).max() < 1e-3


@given(sides, sides, seeds)
def test_medians(height, width, seed):
    flow = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    exact = ndimage.median_filter(flow, (1, 5, 5), mode="nearest")
    rows = ndimage.median_filter(flow[:, ::2], (1, 3, 1), mode="nearest")
    rows = ndimage.median_filter(rows, (1, 1, 5), mode="nearest")
    y = np.arange(height)
    sparse = (rows[:, y // 2] + rows[:, np.minimum((y + 1) // 2, rows.shape[1] - 1)]) / 2
    for median, solved, expected in ((exact_median, flow, exact), (sparse_median, flow[:, ::2], sparse)):
        out = np.empty((2, height + 2, whole_lanes(width) + 2), np.float32)
        median(padded(solved), width, out)
        np.testing.assert_array_equal(out[..., : width + 2], np.pad(expected, ((0, 0), (1, 1), (1, 1)), "reflect"))


@given(sides, sides, seeds)
def test_enlarging(height, width, seed):
    coarse = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    size = (round(width * 2**0.5), round(height * 2**0.5))
    out = np.empty((2, size[1], whole_lanes(size[0])), np.float32)
    enlarge(np.array([framed(plane) for plane in coarse]), width, *size, 1, out)
    np.testing.assert_allclose(out[..., : size[0]], [cv2.resize(p, size) * 2**0.5 for p in coarse], atol=1e-4)


@methods
@pytest.mark.parametrize(("side", "step"), [(40, (5.0, -2.0)), (16, (1.5, 1.0))])
def test_flow_finds_large_and_small_things(method, side, step):
    pyramid = Pyramid(160, 120, TrackerSettings())
    frames = moving_square(2, step=step, side=side, start=(60, 40))
    flow = method.between(pyramid, *(method.prepare(pyramid, grey, pyramid.shrink(grey)) for grey in frames))
    finest = flow_at(flow, pyramid.table, 0)[:, 1:121, 1:161]
    np.testing.assert_allclose(finest[:, 40 + side // 2, 60 + side // 2], step, atol=0.2)
    assert abs(finest[:, 8:-8, 8:35]).max() < 0.05


@given(sides, sides, seeds)
def test_tvl1_steps_match_the_twin(height, width, seed):
    residual, *gradient = np.random.default_rng(seed).normal(0, 3, (3, height, width)).astype(np.float32)
    flow, dual = np.zeros((2, height, width), np.float32), np.zeros((2, 2, height + 1, width + 1), np.float32)
    _minimise(residual, *gradient, flow, dual)
    g, u, p = np.array(gradient), np.zeros(flow.shape), np.zeros((2, *flow.shape))
    for _ in range(20):
        u = u + g * (-(residual + (g * u).sum(axis=0)) / (g**2).sum(axis=0)).clip(-0.045, 0.045)
        u = u + 0.3 * (np.diff(p[0], axis=2, prepend=0) + np.diff(p[1], axis=1, prepend=0))
        slope = np.array([np.diff(u, axis=2, append=u[..., -1:]), np.diff(u, axis=1, append=u[:, -1:])])
        p = (p + slope * 0.25 / 0.3) / (1 + np.hypot(*slope) * 0.25 / 0.3)
    np.testing.assert_allclose(flow, u, atol=1e-3)


def test_tvl1_keeps_a_motion_boundary():
    flow = tvl1_flow(*moving_square(2, step=(4, -2), start=(60, 40)))
    np.testing.assert_allclose(np.median(flow[44:76, 64:96], axis=(0, 1)), (4, -2), atol=0.1)
    assert abs(flow[:, :52]).mean() < 0.02
