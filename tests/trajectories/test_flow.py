"""Each flow kernel beside a NumPy twin that says what it computes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from kinetrace import TrackerSettings
from kinetrace.simd import whole_lanes
from kinetrace.trajectories.flow import Farneback, SparseFlow, smoothing, sparse
from kinetrace.trajectories.flow.expansion import TERMS, expand, terms_at
from kinetrace.trajectories.flow.farneback import FILTERS
from kinetrace.trajectories.flow.median import exact_median
from kinetrace.trajectories.flow.refinement import WINDOW, enlarge, refine
from kinetrace.trajectories.flow.tvl1 import _minimise, tvl1_flow
from kinetrace.trajectories.pyramid import TILE, Pyramid, flow_at, image_at
from support import framed, moving_square, one_level, texture

pytestmark = pytest.mark.kernels

sides, seeds = st.integers(4, 45), st.integers(0, 1000)


def padded(flow):
    return np.pad(flow, ((0, 0), (0, 0), (0, whole_lanes(flow.shape[2]) - flow.shape[2]))).astype(np.float32)


def expanded(image):
    pyramid = one_level(*image.shape[::-1])
    return terms_at(expand(pyramid, pyramid.shrink(image), FILTERS), pyramid.table, 0)


def terms_of(expansion, width):
    return expansion[:, : TERMS * width].reshape(-1, width, TERMS).transpose(2, 0, 1).astype(float)


def expansion_twin(image, radius):
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    weights = np.exp(-(x**2 + y**2) / (2 * 1.5**2))
    basis = np.array([x, y, x**2, y**2, 2 * x * y, x**0])
    fit = np.linalg.solve(basis * weights @ basis.T, basis * weights).reshape(6, 2 * radius + 1, -1)
    return np.array([ndimage.correlate(image.astype(float), taps, mode="nearest") for taps in fit[:5]])


def warped(planes, to_x, to_y):
    return np.array([ndimage.map_coordinates(plane, [to_y, to_x], order=1, mode="nearest") for plane in planes])


def room_and_distances(x, y, to_x, to_y, width, height):
    room = np.min([np.floor(to_x), width - 2 - np.floor(to_x), np.floor(to_y), height - 2 - np.floor(to_y)], axis=0)
    return room, np.array([x, width - 1 - x, y, height - 1 - y])


def equations(earlier, seen, flow, distances):
    """Gxx, Gxy, Gyy, gx and gy."""
    q = ((earlier + seen) / 2)[[[2, 4], [4, 3]]]
    r = (earlier - seen)[:2] / 2 + np.einsum("ijyx,jyx->iyx", q, flow)
    (gxx, gxy), (_, gyy) = np.einsum("kiyx,kjyx->ijyx", q, q)
    weight = np.select([distances < 2, distances < 5], [0.14, 0.4472], 1).prod(axis=0)
    return np.array([gxx, gxy, gyy, *np.einsum("kiyx,kyx->iyx", q, r)]) * weight**2


def solution(gxx, gxy, gyy, gx, gy):
    return np.array([gyy * gx - gxy * gy, gxx * gy - gxy * gx]) / (gxx * gyy - gxy**2 + 0.001)


def pooled(values, half, axis):
    return ndimage.correlate1d(values, np.r_[half[:0:-1], half], axis, mode="nearest")


def refinement_twin(earlier, later, flow):
    _, height, width = earlier.shape
    y, x = np.mgrid[:height, :width]
    room, distances = room_and_distances(x, y, x + flow[0], y + flow[1], width, height)
    seen = np.where(
        room >= 0, warped(later, x + flow[0], y + flow[1]), earlier * np.reshape([0, 0, 1, 1, 1], (5, 1, 1))
    )
    return solution(*pooled(pooled(equations(earlier, seen, flow, distances), WINDOW, -1), WINDOW, -2))


def quadratics(image):
    slope, curve, same = [-0.5, 0, 0.5], [0.5, -1, 0.5], [0, 1, 0]
    filters = [(same, slope), (slope, same), (same, curve), (curve, same), (slope, np.divide(slope, 2))]
    return np.array([ndimage.correlate(image.astype(float), np.outer(*each)) for each in filters])


def sparse_twin(earlier, later, guess, camera, wanted):
    """`guess` and `wanted` have the even rows. The width is even."""
    height, width = earlier.shape
    y, x = np.mgrid[:height:2, :width:2]
    moved = np.tensordot(camera, [x, y, x**0], 1)
    to_x, to_y = moved[:2] / moved[2] + guess[..., ::2]
    room, distances = room_and_distances(x, y, to_x, to_y, width, height)
    found = equations(
        quadratics(earlier)[:, ::2, ::2], warped(quadratics(later), to_x, to_y), guess[..., ::2], distances
    )
    found *= (np.minimum(room, distances.min(axis=0)) >= sparse.MARGIN) & wanted[:, ::2]
    found = pooled(found, sparse.DOWN, -2) * wanted[:, ::2]
    odd = ndimage.correlate1d(found, [0, *sparse.AT_ODD[::-1], *sparse.AT_ODD], mode="nearest")
    gxx, gxy, gyy, *g = np.stack([pooled(found, sparse.AT_EVEN, -1), odd], axis=-1).reshape(5, -1, width)
    pull = sparse.DAMPING * (gxx + gyy)
    flow = solution(gxx + pull, gxy, gyy + pull, *(g + pull * guess)) * wanted
    flow = ndimage.median_filter(flow, (1, 3, 1), mode="nearest") * wanted
    return ndimage.median_filter(np.dstack([flow[..., :2], flow, flow[..., -2:]]), (1, 1, 5))[..., 2:-2] * wanted


def as_mask(counts, columns, width):
    mask = np.zeros((len(counts), TILE * columns.shape[1]), bool)
    for row, count in enumerate(counts):
        for column in columns[row, :count]:
            mask[row, 2 * column : 2 * column + TILE] = True
    return mask[:, :width]


@given(sides, sides, seeds)
def test_expansion(height, width, seed):
    image = texture(height, width, seed)
    np.testing.assert_allclose(terms_of(expanded(image), width), expansion_twin(image, 7), atol=1e-3)


@given(sides, sides, seeds)
def test_refinement(height, width, seed):
    earlier, later = (expanded(texture(height, width, seed + i, 2)) for i in (0, 1))
    start = np.random.default_rng(seed).normal(0, 3, (2, height, width)).astype(np.float32)
    refine(earlier, later, width, WINDOW, flow := padded(start))
    expected = refinement_twin(terms_of(earlier, width), terms_of(later, width), start)
    np.testing.assert_allclose(flow[..., :width], expected, rtol=1e-2, atol=1e-2)


def test_wild_flow_stays_inside_the_arrays_and_harms_only_its_neighbours():
    expansion, flow = expanded(texture(30, 24)), np.zeros((2, 30, 24), np.float32)
    flow[:, :10] = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 1e30, -1e9], (2, 10, 24))
    refine(expansion, expansion, 24, WINDOW, flow)
    assert abs(flow[:, 15:22, :16]).max() < 1e-3


@given(sides, sides, seeds)
def test_median(height, width, seed):
    flow = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    out, expected = (
        np.empty((2, height + 2, whole_lanes(width) + 2), np.float32),
        ndimage.median_filter(flow, (1, 5, 5), mode="nearest"),
    )
    exact_median(padded(flow), width, out)
    np.testing.assert_array_equal(out[..., : width + 2], np.pad(expected, ((0, 0), (1, 1), (1, 1)), "reflect"))


@given(sides, sides, seeds)
def test_smoothing(height, width, seed):
    image, pyramid = texture(height, width, seed), one_level(width, height)
    found = image_at(smoothing.smoothed(pyramid, pyramid.shrink(image)), pyramid.table, 0)[1:-1, 1 : width + 1]
    np.testing.assert_allclose(
        found, pooled(pooled(image.astype(float), smoothing.TAPS, 0), smoothing.TAPS, 1), atol=1e-3
    )


@given(st.integers(4, 90), st.integers(4, 90), seeds)
def test_tiles_near_a_change_are_found(height, width, seed):
    change = np.random.default_rng(seed).normal(0, 0.3, (height, width)).astype(np.float32)
    found = as_mask(*smoothing.changed_tiles(framed(0 * change), framed(change), width, 1.0), width)
    near = ndimage.maximum_filter(
        np.pad(abs(change[::2]) > 1, ((0, 0), (0, -width % TILE))),
        (smoothing.REACH + 1, 2 * smoothing.REACH + 1),
        mode="constant",
    )
    np.testing.assert_array_equal(found, near.reshape(len(near), -1, TILE).any(axis=2).repeat(TILE, axis=1)[:, :width])


@given(sides, st.integers(3, 35), seeds)
def test_a_sparse_level(height, half_width, seed):
    width, random, pyramid = 2 * half_width, np.random.default_rng(seed), one_level(2 * half_width, height)
    earlier, later = (texture(height, width, seed + i, 3).astype(np.float32) / 4 for i in (0, 1))
    size = (round(width / 2**0.5), round(height / 2**0.5))
    coarse = random.normal(0, 2, (2, (size[1] + 1) // 2, size[0])).astype(np.float32)
    y, x = np.mgrid[:height:2, :width] + 0.5
    guess = warped(coarse, x * size[0] / width - 0.5, (y * size[1] / height - 0.5) / 2) * 2**0.5
    camera = np.eye(3) + random.normal(size=(3, 3)) * [[0.02, 0.02, 2], [0.02, 0.02, 2], [1e-4, 1e-4, 0]]
    on = random.random((len(y), -(-width // TILE))) < 0.8
    tiles = on.sum(axis=1), (~on).argsort(axis=1, kind="stable") * (TILE // 2)
    coarse = np.pad(coarse, ((0, 0), (1, 1), (1, 1 + -size[0] % TILE)))
    out = flow_at(pyramid.empty(2), pyramid.table, 0, 2)
    out[:] = np.nan
    sparse.solve_level(framed(earlier), framed(later), width, camera, coarse, size, *tiles, out)
    expected = sparse_twin(earlier, later, guess, camera, as_mask(*tiles, width))
    np.testing.assert_allclose(out[:, 1:-1, 1 : width + 1], expected, rtol=2e-2, atol=2e-2)
    assert np.isfinite(out).all()


@given(sides, sides, seeds)
def test_enlarging(height, width, seed):
    coarse = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    size = (round(width * 2**0.5), round(height * 2**0.5))
    out = np.empty((2, size[1], whole_lanes(size[0])), np.float32)
    enlarge(np.array([framed(plane) for plane in coarse]), width, size[0], out)
    np.testing.assert_allclose(out[..., : size[0]], [cv2.resize(p, size) * 2**0.5 for p in coarse], atol=1e-4)


@pytest.mark.parametrize("method", [SparseFlow(), Farneback()], ids=["fast", "original"])
@pytest.mark.parametrize(("side", "step"), [(40, (5.0, -2.0)), (16, (1.5, 1.0))])
def test_flow_finds_large_and_small_things(method, side, step):
    pyramid = Pyramid(160, 120, TrackerSettings())
    frames = moving_square(2, step=step, side=side, start=(60, 40))
    flow = method.between(pyramid, *(method.prepare(pyramid, grey, pyramid.shrink(grey)) for grey in frames))
    finest = flow_at(flow, pyramid.table, 0, method.step)[:, 1:-1, 1:161].repeat(method.step, axis=1)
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
