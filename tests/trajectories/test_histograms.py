import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.trajectories.histograms import describe_patches, descriptor_order, patch_size
from support import framed, texture

pytestmark = pytest.mark.kernels


def gradient(image):
    around = np.pad(image.astype(float), 1, "reflect")
    return around[1:-1, 2:] - around[1:-1, :-2], around[2:, 1:-1] - around[:-2, 1:-1]


def votes(x, y):
    distance = abs(np.arctan2(y, x)[..., None] / (np.pi / 4) % 8 - np.arange(8))
    return np.hypot(x, y)[..., None] * (1 - np.minimum(distance, 8 - distance)).clip(min=0)


def twin(image, flow, centre, patch, cells, row_step):
    still = np.hypot(*flow)[..., None] <= 0.4
    fields = [votes(*gradient(image)), np.dstack([votes(*flow) * ~still, still]), *(votes(*gradient(c)) for c in flow)]
    left, top = np.clip(np.rint(centre).astype(int) - patch // 2, 0, np.array(image.shape[::-1]) - patch)
    side, parts = patch // cells, []
    for field in fields:
        counted = field * row_step * (np.arange(len(field)) % row_step == 0)[:, None, None]
        region = counted[top : top + cells * side, left : left + cells * side]
        sums = np.einsum("ryczb->crb", region.reshape(cells, side, cells, side, -1)).ravel() + 0.05
        parts.append(np.sqrt(sums / sums.sum()))
    return np.concatenate(parts)


@given(st.integers(4, 32), st.integers(1, 4), st.integers(0, 70), st.integers(0, 40), st.sampled_from([1, 2]))
def test_histograms_match_the_twin(patch, cells, spare_x, spare_y, row_step):
    speed = 1 / row_step
    width, height = patch + spare_x, patch + spare_y
    random = np.random.default_rng([patch, width, height])
    image, flow = texture(height, width), random.normal(size=(2, height, width)).astype(np.float32)
    centres = random.uniform(0, (width, height), (9, 2)).astype(np.float32)
    chosen, out = np.array([7, 0, 3, 4, 8]), np.zeros((9, patch_size(cells)), np.float32)
    describe_patches(
        framed(image), np.array([framed(c) for c in flow]), width, speed, centres, chosen, patch, cells, row_step, out
    )
    expected = np.array([twin(image, flow * speed, centre, patch, cells, row_step) for centre in centres[chosen]])
    np.testing.assert_allclose(out[chosen][:, descriptor_order(cells, 1)] ** 2, expected**2, atol=2e-4)
    assert not np.delete(out, chosen, axis=0).any()
