"""ViBe background subtraction.

O. Barnich and M. Van Droogenbroeck, "ViBe: A universal background subtraction algorithm for video
sequences", IEEE Transactions on Image Processing, 2011.
"""

import numpy as np

from kinetrace.simd import inline, kernel

SAMPLES = 20
RADIUS = 20
MATCHES = 2
UPDATE_ONE_IN = 16

_OUTDATED_SHARE = 0.5


class ViBe:
    """Tells, frame by frame, which pixels differ from what was seen there before.

    A subject in the first frame leaves a ghost, which its neighbours wear away. When over half of a
    frame is foreground, the camera or the light has changed, and the model starts again from that frame.

    Attributes
    ----------
    samples
        The model, of shape (height, `SAMPLES`, width). None until the first frame.

    Examples
    --------
    >>> vibe, frame = ViBe(seed=0), np.zeros((4, 4), np.uint8)
    >>> int(vibe.foreground(frame).sum()), int(vibe.foreground(frame + 99 * np.eye(4, dtype=np.uint8)).sum())
    (0, 4)
    """

    def __init__(self, *, seed: int) -> None:
        self.samples: np.ndarray | None = None
        self._state = np.random.SeedSequence(seed).generate_state(1, np.uint64)

    def foreground(self, grey: np.ndarray) -> np.ndarray:
        """The mask of an 8-bit frame, which is then learned from."""
        grey, mask = np.ascontiguousarray(grey), np.zeros(grey.shape, np.bool_)
        if self.samples is None:
            self.samples = np.empty((len(grey), SAMPLES, grey.shape[1]), np.uint8)
            _start(grey, self.samples, self._state)
        elif _classify(grey, self.samples, mask) > _OUTDATED_SHARE * mask.size:
            _start(grey, self.samples, self._state)
        else:
            _update(grey, mask, self.samples, self._state)
        return mask


@inline
def _draw(state: np.ndarray) -> np.uint64:
    """64 random bits, by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def _below(bits: np.uint64, field: int, count: int) -> int:
    """A number under `count`, from one of the four 16-bit fields."""
    return int((bits >> np.uint64(16 * field)) & np.uint64(0xFFFF)) * count >> 16


@inline
def _near(position: int, bits: np.uint64, field: int, size: int) -> int:
    return min(max(position + _below(bits, field, 3) - 1, 0), size - 1)


@kernel
def _start(grey: np.ndarray, samples: np.ndarray, state: np.ndarray) -> None:
    """Draw each sample from the pixel's 3×3 neighbourhood.

    A row shares its draws, since a moving camera starts the model again and again. The pixel itself
    gives the first two, so that a still edge is background from the start.
    """
    height, width = grey.shape
    for y in range(height):
        for k in range(SAMPLES):
            bits = _draw(state)
            row, shift = (y, 0) if k < MATCHES else (_near(y, bits, 0, height), _below(bits, 1, 3) - 1)
            source, target = grey[row, max(shift, 0) :], samples[y, k, max(-shift, 0) :]
            samples[y, k, 0], samples[y, k, -1] = grey[row, 0], grey[row, -1]
            for x in range(width - abs(shift)):
                target[x] = source[x]


@kernel
def _classify(grey: np.ndarray, samples: np.ndarray, mask: np.ndarray) -> int:
    close, count = np.empty(grey.shape[1], np.uint8), 0
    for y in range(len(grey)):
        close[:], row, out = 0, grey[y], mask[y]
        for k in range(SAMPLES):
            held = samples[y, k]
            for x in range(len(row)):
                close[x] += np.uint8(np.uint8(max(row[x], held[x]) - min(row[x], held[x])) < np.uint8(RADIUS))
        for x in range(len(row)):
            out[x] = close[x] < MATCHES
            count += out[x]
    return count


@kernel
def _update(grey: np.ndarray, mask: np.ndarray, samples: np.ndarray, state: np.ndarray) -> None:
    """One pixel of every 16, if background, replaces a sample of its own; and another one of a neighbour's."""
    height, width = grey.shape
    for y in range(height):
        for first in range(0, width, UPDATE_ONE_IN):
            bits = _draw(state)
            x = first + _below(bits, 0, UPDATE_ONE_IN)
            if x < width and not mask[y, x]:
                samples[y, _below(bits, 1, SAMPLES), x] = grey[y, x]
            x = first + _below(bits, 2, UPDATE_ONE_IN)
            if x < width and not mask[y, x]:
                where = _draw(state)
                samples[_near(y, where, 0, height), _below(bits, 3, SAMPLES), _near(x, where, 1, width)] = grey[y, x]
