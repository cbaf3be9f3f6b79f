"""TV-L1 optical flow, which the weights of I3D's flow network expect.

C. Zach, T. Pock and H. Bischof, "A duality based approach for realtime TV-L1 optical flow", DAGM 2007.
"""

import cv2
import numpy as np

from kinetrace.simd import kernel

_DATA_WEIGHT = 0.15  # λ
_COUPLING = 0.3  # θ
_TIME_STEP = 0.25  # τ
_LEVELS, _WARPS, _ITERATIONS = 5, 3, 20


def tvl1_flow(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The flow (height, width, 2), in pixels, between two 8-bit grey frames."""
    pairs: list[tuple[np.ndarray, np.ndarray]] = [(earlier.astype(np.float32), later.astype(np.float32))]
    while len(pairs) < _LEVELS and min(pairs[-1][0].shape) >= 32:
        pairs.append((cv2.pyrDown(pairs[-1][0]), cv2.pyrDown(pairs[-1][1])))
    flow = np.zeros((2, *pairs[-1][0].shape), np.float32)
    for first, second in reversed(pairs):
        flow = np.array([2 * cv2.resize(part, first.shape[::-1]) for part in flow])
        dual = np.zeros((2, 2, first.shape[0] + 1, first.shape[1] + 1), np.float32)
        layers = np.dstack([second, *np.gradient(second)[::-1]])
        grid = np.indices(first.shape, np.float32)[::-1]
        for _ in range(_WARPS):
            x, y = grid + flow
            warped, *gradient = cv2.split(cv2.remap(layers, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
            residual = warped - first - gradient[0] * flow[0] - gradient[1] * flow[1]
            _minimise(residual, gradient[0], gradient[1], flow, dual)
            flow = np.array([cv2.medianBlur(part, 5) for part in flow])
    return np.dstack(list(flow))


@kernel
def _minimise(residual: np.ndarray, gx: np.ndarray, gy: np.ndarray, flow: np.ndarray, dual: np.ndarray) -> None:
    """Alternate a threshold step on the linearised L1 data term with a dual step on the total variation.

    `dual` has a row and a column of zeros before the image.
    """
    height, width = residual.shape
    reach, theta = np.float32(_DATA_WEIGHT * _COUPLING), np.float32(_COUPLING)
    rate, one = np.float32(_TIME_STEP / _COUPLING), np.float32(1)
    pull, along = np.empty(width, np.float32), np.zeros(width, np.float32)
    for _ in range(_ITERATIONS):
        for y in range(height):
            for x in range(width):
                mismatch = residual[y, x] + gx[y, x] * flow[0, y, x] + gy[y, x] * flow[1, y, x]
                pull[x] = min(max(-mismatch / (gx[y, x] ** 2 + gy[y, x] ** 2 + np.float32(1e-9)), -reach), reach)
            for c in range(2):
                u, g, px, py, above = (
                    flow[c, y],
                    gy[y] if c else gx[y],
                    dual[c, 0, y + 1],
                    dual[c, 1, y + 1],
                    dual[c, 1, y],
                )
                for x in range(width):
                    u[x] += pull[x] * g[x] + theta * (px[x + 1] - px[x] + py[x + 1] - above[x + 1])
        for c in range(2):
            for y in range(height):
                u, below, px, py = flow[c, y], flow[c, min(y + 1, height - 1)], dual[c, 0, y + 1], dual[c, 1, y + 1]
                for x in range(width - 1):
                    along[x] = u[x + 1] - u[x]
                for x in range(width):
                    down = below[x] - u[x]
                    shrink = one / (one + rate * np.sqrt(along[x] ** 2 + down**2))
                    px[x + 1], py[x + 1] = (px[x + 1] + rate * along[x]) * shrink, (py[x + 1] + rate * down) * shrink
