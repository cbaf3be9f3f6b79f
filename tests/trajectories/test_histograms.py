import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from kinetrace.trajectories.histograms import cell_edges, describe_patches, descriptor_order, patch_size
from support import framed, texture

pytestmark = pytest.mark.kernels


def gradient(image):
    around = np.pad(image.astype(float), 1, "reflect")
    return around[1:-1, 2:] - around[1:-1, :-2], around[2:, 1:-1] - around[:-2, 1:-1]


def votes(x, y):
    distance = abs(np.arctan2(y, x)[..., None] / (np.pi / 4) % 8 - np.arange(8))
    return np.hypot(x, y)[..., None] * (1 - np.minimum(distance, 8 - distance)).clip(min=0)


def twin(image, flow, centre, patch, cells, step):
    """`flow` has every `step`-th row."""
    flow_slopes = [(along, down / step) for along, down in map(gradient, flow)]
    still, hog = np.hypot(*flow)[..., None] <= 0.4, votes(*gradient(image))[::step]
    fields = [np.dstack([votes(*flow) * ~still, still]), *(votes(*slopes) for slopes in flow_slopes)]
    left, top = np.clip(np.rint(centre).astype(int) - patch // 2, 0, np.array(image.shape[::-1]) - patch)
    if step == 2:  # an odd column is shared between its neighbours
        hog = ndimage.correlate1d(hog, [0.25, 0.5, 0.25], axis=1, mode="constant")
    side, parts = patch // cells, []
    for field in (hog, *fields):
        counted = np.zeros((*image.shape, field.shape[2]))
        counted[::step, ::step] = field[:, ::step] * step**2
        region = counted[top : top + cells * side, left : left + cells * side]
        sums = np.einsum("ryczb->crb", region.reshape(cells, side, cells, side, -1)).ravel() + 0.05
        parts.append(np.sqrt(sums / sums.sum()))
    return np.concatenate(parts)


@given(st.integers(4, 32), st.integers(1, 3), st.integers(0, 70), st.integers(0, 40), st.sampled_from([1, 2]))
def test_histograms_match_the_twin(patch, cells, spare_x, spare_y, step):
    speed = 1 / step
    width, height = patch + spare_x, patch + spare_y
    random = np.random.default_rng([patch, width, height])
    image, flow = texture(height, width), random.normal(size=(2, height, width)).astype(np.float32)[:, ::step]
    centres = random.uniform(0, (width, height), (9, 2)).astype(np.float32)
    chosen, out = np.array([7, 0, 3, 4, 8]), np.zeros((9, patch_size(cells)), np.float32)
    fields, edges = np.array([framed(c) for c in flow]), cell_edges(patch, cells)
    describe_patches(framed(image), fields, width, speed, centres, chosen, patch, edges, step, out)
    expected = np.array([twin(image, flow * speed, centre, patch, cells, step) for centre in centres[chosen]])
    # A direction is rounded to within half a degree, which averages out over a patch.
    np.testing.assert_allclose(out[chosen][:, descriptor_order(cells, 1)] ** 2, expected**2, atol=0.03 / patch)
    assert not np.delete(out, chosen, axis=0).any()
