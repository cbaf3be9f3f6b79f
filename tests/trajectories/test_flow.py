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
from kinetrace.trajectories.flow.expansion import TERMS, expand
from kinetrace.trajectories.flow.median import exact_median, separable_median
from kinetrace.trajectories.flow.refinement import enlarge, refine
from kinetrace.trajectories.pyramid import Pyramid, framed
from support import moving_square, texture

pytestmark = pytest.mark.kernels

sides, seeds = st.integers(4, 45), st.integers(0, 1000)
methods = pytest.mark.parametrize("method", [FAST, ORIGINAL], ids=["fast", "original"])


def padded(flow):
    return np.pad(flow, ((0, 0), (0, 0), (0, whole_lanes(flow.shape[2]) - flow.shape[2]))).astype(np.float32)


def terms_of(expansion, width):
    return expansion[:, : TERMS * width].reshape(-1, width, TERMS).transpose(2, 0, 1).astype(float)


def expansion_twin(image, radius):
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    weights = np.exp(-(x**2 + y**2) / (2 * 1.5**2))
    basis = np.array([x, y, x**2, y**2, 2 * x * y, x**0])
    fit = np.linalg.solve(basis * weights @ basis.T, basis * weights).reshape(6, 2 * radius + 1, -1)
    return np.array([ndimage.correlate(image.astype(float), taps, mode="nearest") for taps in fit[:5]])


def refinement_twin(earlier, later, flow, camera, method):
    _, height, width = flow.shape
    y, x = np.mgrid[:height, :width]
    moved = np.tensordot(camera, [x, y, x**0], 1)
    to_x, to_y = moved[:2] / moved[2] + flow
    room = np.min([np.floor(to_x), width - 2 - np.floor(to_x), np.floor(to_y), height - 2 - np.floor(to_y)], axis=0)
    seen = np.array([ndimage.map_coordinates(term, [to_y, to_x], order=1, mode="nearest") for term in later])
    seen = np.where(room >= 0, seen, earlier * np.reshape([0, 0, 1, 1, 1], (5, 1, 1)))
    distances = np.array([x, width - 1 - x, y, height - 1 - y])
    weight = np.select([distances < 2, distances < 5], [0.14, 0.4472], 1).prod(axis=0)
    if method.margin:
        weight *= np.minimum(room, distances.min(axis=0)) >= method.margin
    q = ((earlier + seen) / 2)[[[2, 4], [4, 3]]]
    r = (earlier - seen)[:2] / 2 + np.einsum("ijyx,jyx->iyx", q, flow)

    def pooled(values):
        taps = np.r_[method.window[:0:-1], method.window]
        return ndimage.correlate1d(
            ndimage.correlate1d(values * weight**2, taps, -1, mode="nearest"), taps, -2, mode="nearest"
        )

    (gxx, gxy), (_, gyy) = pooled(np.einsum("kiyx,kjyx->ijyx", q, q))
    pull = method.damping * (gxx + gyy)
    gxx, gyy, (gx, gy) = gxx + pull, gyy + pull, pooled(np.einsum("kiyx,kyx->iyx", q, r)) + pull * flow
    return np.array([gyy * gx - gxy * gy, gxx * gy - gxy * gx]) / (gxx * gyy - gxy**2 + 0.001)


@methods
@given(sides, sides, seeds)
def test_expansion(method, height, width, seed):
    image = texture(height, width, seed)
    found = terms_of(expand(framed(image), width, method.filters), width)
    np.testing.assert_allclose(found, expansion_twin(image, len(method.filters[0]) - 1), atol=1e-3)


@methods
@given(sides, sides, seeds)
def test_refinement(method, height, width, seed):
    random = np.random.default_rng(seed)
    earlier, later = (expand(framed(texture(height, width, seed + i, 2)), width, method.filters) for i in (0, 1))
    start = random.normal(0, 3, (2, height, width)).astype(np.float32)
    camera = np.eye(3) + random.normal(size=(3, 3)) * [[0.02, 0.02, 2], [0.02, 0.02, 2], [1e-4, 1e-4, 0]]
    flow = padded(start)
    refine(earlier, later, width, camera, method.margin, method.window, method.damping, flow)
    expected = refinement_twin(terms_of(earlier, width), terms_of(later, width), start, camera, method)
    np.testing.assert_allclose(flow[..., :width], expected, rtol=1e-2, atol=1e-2)


def test_wild_flow_stays_inside_the_arrays():
    expansion = expand(framed(texture(20, 21)), 21, FAST.filters)
    flow = padded(np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 1e30, -1e9], (2, 20, 21)))
    refine(expansion, expansion, 21, np.eye(3), 2, FAST.window, 0.0, flow)
    assert flow.shape == (2, 20, 24)


@given(sides, sides, seeds)
def test_medians(height, width, seed):
    flow = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    exact = ndimage.median_filter(flow, (1, 5, 5), mode="nearest")
    separable = ndimage.median_filter(ndimage.median_filter(flow, (1, 5, 1), mode="nearest"), (1, 1, 5), mode="nearest")
    for median, expected in ((exact_median, exact), (separable_median, separable)):
        out = np.empty((2, height + 2, whole_lanes(width) + 2), np.float32)
        median(padded(flow), width, out)
        np.testing.assert_array_equal(out[..., : width + 2], np.pad(expected, ((0, 0), (1, 1), (1, 1)), "reflect"))


@given(sides, sides, seeds)
def test_enlarging(height, width, seed):
    coarse = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    size = (round(width * 2**0.5), round(height * 2**0.5))
    out = np.empty((2, size[1], whole_lanes(size[0])), np.float32)
    enlarge(np.array([framed(plane) for plane in coarse]), width, size[0], out)
    np.testing.assert_allclose(out[..., : size[0]], [cv2.resize(p, size) * 2**0.5 for p in coarse], atol=1e-4)


@methods
@pytest.mark.parametrize(("side", "step"), [(40, (5.0, -2.0)), (16, (1.5, 1.0))])
def test_flow_finds_large_and_small_things(method, side, step):
    pyramid = Pyramid(160, 120, TrackerSettings())
    frames = moving_square(2, step=step, side=side, start=(60, 40))
    flow = method.between(pyramid, *(method.prepare(pyramid, grey, pyramid.shrink(grey)) for grey in frames))
    finest = pyramid.flow_at(flow, 0)[:, 1:121, 1:161]
    np.testing.assert_allclose(finest[:, 40 + side // 2, 60 + side // 2], step, atol=0.2)
    assert abs(finest[:, 8:-8, 8:35]).max() < 0.05
