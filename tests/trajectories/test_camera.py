import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings
from kinetrace.trajectories.corners import corner_strengths
from kinetrace.trajectories.homography import fit_homography
from kinetrace.trajectories.matching import match_points, spread_points
from kinetrace.trajectories.pyramid import Pyramid, image_at
from support import texture

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize(("size", "levels"), [((160, 120), 4), ((320, 240), 6), ((640, 480), 8), ((32, 40), 1)])
def test_number_of_scales(size, levels):
    assert len(Pyramid(*size, TrackerSettings()).sizes) == levels


@given(st.integers(6, 150), st.integers(6, 150))
def test_the_pyramid_is_opencvs(width, height):
    image = texture(height, width, seed=width)
    pyramid = Pyramid(width, height, TrackerSettings(patch=4))
    images = pyramid.shrink(image)
    for level, size in enumerate(pyramid.sizes):
        image = cv2.resize(image, size)
        found = image_at(images, pyramid.table, level)[:, : size[0] + 2]
        np.testing.assert_allclose(found.astype(int), np.pad(image, 1, "reflect"), atol=1)  # its builds round apart
        image = found[1:-1, 1:-1]


@given(st.integers(4, 70), st.integers(4, 70), st.integers(1, 7))
def test_corner_strength_is_the_smaller_eigenvalue(width, height, stride):
    image = texture(height, width, seed=width)
    pyramid = Pyramid(width, height, TrackerSettings(stride=stride, max_scales=1))
    expected = cv2.cornerMinEigenVal(image, 3)
    x, y = pyramid.grid_points.astype(int).T
    exact, quick = (corner_strengths(pyramid, pyramid.shrink(image), everywhere=each) for each in (True, False))
    np.testing.assert_allclose(exact, expected[y, x] / expected.max(), atol=1e-4)
    np.testing.assert_allclose(quick * exact.max(initial=0), exact * quick.max(initial=0), atol=1e-4)


def test_the_best_corner_is_found_between_the_grids_rows():
    image = texture(120, 160) // 8
    image[53:56, 71:74] = 255
    pyramid = Pyramid(160, 120, TrackerSettings())
    exact, quick = (corner_strengths(pyramid, pyramid.shrink(image), everywhere=each) for each in (True, False))
    np.testing.assert_allclose(quick, exact, rtol=1e-4)


@given(st.floats(-7, 7), st.floats(-7, 7), st.sampled_from([1.0, 0.1]))
def test_points_are_matched_whatever_the_contrast(dx, dy, contrast):
    scene = 128 + contrast * (texture(240, 320) / 2 + texture(240, 320, grain=20) / 2 - 128)
    moved = cv2.warpAffine(scene, np.array([[1, 0, dx], [0, 1, dy]]), (320, 240), borderMode=cv2.BORDER_REFLECT)
    pyramid = Pyramid(320, 240, TrackerSettings())
    earlier, later = (pyramid.shrink(image.round().astype(np.uint8)) for image in (scene, moved))
    points = spread_points(pyramid, corner_strengths(pyramid, earlier, everywhere=False), 1)
    errors = np.hypot(*(match_points(pyramid, earlier, later, points, 1) * 2**0.5 - (dx, dy)).T)
    assert len(points) > 200
    assert np.percentile(errors, 80) < 0.3


@given(st.integers(0, 1000))
def test_a_homography_is_found_among_outliers(seed):
    random = np.random.default_rng(seed)
    truth = np.eye(3) + random.normal(size=(3, 3)) * [[0.01, 0.01, 3], [0.01, 0.01, 3], [1e-5, 1e-5, 0]]
    points = random.uniform(0, (320, 240), (300, 2)).astype(np.float32)
    exact = cv2.perspectiveTransform(points[None], truth)[0]
    moves = exact - points + random.normal(0, 0.1, points.shape)
    moves[:110] += random.normal(0, 5, (110, 2))
    assert abs(cv2.perspectiveTransform(points[None], fit_homography(points, moves, 1.0))[0] - exact).max() < 0.2


def test_without_agreement_the_camera_is_still():
    random = np.random.default_rng(0)
    points = random.uniform(0, 200, (300, 2)).astype(np.float32)
    np.testing.assert_array_equal(fit_homography(points, random.normal(0, 30, (300, 2)), 1.0), np.eye(3))
    np.testing.assert_array_equal(fit_homography(points[:10], np.ones((10, 2)), 1.0), np.eye(3))
