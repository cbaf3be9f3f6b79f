"""A quick, robust fit of a homography to points that have moved a little."""

import numpy as np

from kinetrace.simd import LANES, brief_kernel, inline, load, minimum, splat, total, whole_lanes

_TRIALS = 64
_REFITS = 4
_MIN_INLIERS = 25

# Fixed draws make the fit a pure function of its input.
_DRAWS = np.random.default_rng(0).random((_TRIALS, 3))


def fit_homography(points: np.ndarray, moves: np.ndarray, tolerance: float) -> np.ndarray:
    """The homography that takes most `points` (n, 2) to within `tolerance` of ``points + moves``.

    The best of a still camera and some affine motions through three points is refined by
    reweighted least squares. Without enough agreement the result is the identity.
    """
    if len(points) <= 2 * _MIN_INLIERS:
        return np.eye(3)
    radius = float(points.max()) / 2  # the fit is made around the origin, at unit scale
    to_unit = np.array([[1 / radius, 0, -1], [0, 1 / radius, -1], [0, 0, 1]])
    from_unit = np.array([[radius, 0, radius], [0, radius, radius], [0, 0, 1]])
    table = np.zeros((4, whole_lanes(len(points))), np.float32)
    table[2:] = np.inf  # the padding agrees with nothing
    table[:2, : len(points)] = points.T / radius - 1
    table[2:, : len(points)] = moves.T / radius
    model = np.zeros(9)
    _best_affine(table, len(points), _DRAWS, tolerance / radius, model)
    if not _refit(table, len(points), tolerance / radius, model):
        return np.eye(3)
    return from_unit @ (np.eye(3) + model.reshape(3, 3)) @ to_unit


@brief_kernel
def _best_affine(table: np.ndarray, count: int, draws: np.ndarray, tolerance: float, best: np.ndarray) -> None:
    """MSAC. `table` has rows x, y, dx and dy. A model is a homography's entries less the identity's."""
    model, lowest = np.zeros(6), np.inf
    for trial in range(-1, len(draws)):
        if trial >= 0:
            i, j, k = int(draws[trial, 0] * count), int(draws[trial, 1] * count), int(draws[trial, 2] * count)
            x1, y1 = table[0, j] - table[0, i], table[1, j] - table[1, i]
            x2, y2 = table[0, k] - table[0, i], table[1, k] - table[1, i]
            area = x1 * y2 - x2 * y1
            if abs(area) < 0.02:
                continue
            for c in range(2):
                d1, d2 = table[2 + c, j] - table[2 + c, i], table[2 + c, k] - table[2 + c, i]
                a, b = (d1 * y2 - d2 * y1) / area, (d2 * x1 - d1 * x2) / area
                model[3 * c], model[3 * c + 1] = a, b
                model[3 * c + 2] = table[2 + c, i] - a * table[0, i] - b * table[1, i]
        costs = splat(0)
        for n in range(0, table.shape[1], LANES):
            x, y = load(table, (0, n)), load(table, (1, n))
            ex = x * model[0] + y * model[1] + model[2] - load(table, (2, n))
            ey = x * model[3] + y * model[4] + model[5] - load(table, (3, n))
            costs += minimum(ex * ex + ey * ey, tolerance * tolerance)
        if total(costs) < lowest:
            lowest = total(costs)
            for n in range(6):
                best[n] = model[n]


@brief_kernel
def _refit(table: np.ndarray, count: int, tolerance: float, model: np.ndarray) -> bool:
    """Improve `model` by reweighted least squares, and say whether enough points agree with it."""
    for _ in range(_REFITS):
        normal = np.zeros((8, 9))
        if _normal_equations(table, count, model, tolerance, normal) <= _MIN_INLIERS:
            return False
        for i in range(8):  # Gauss-Jordan: the matrix is positive definite, so it needs no pivoting
            for k in range(8):
                factor = normal[k, i] / normal[i, i] if k != i else 0.0
                for j in range(9):
                    normal[k, j] -= factor * normal[i, j]
        for i in range(8):
            model[i] = normal[i, 8] / normal[i, i]
    return True


@inline
def _normal_equations(table: np.ndarray, count: int, model: np.ndarray, tolerance: float, out: np.ndarray) -> int:
    """Add up the linear fit's equations under Tukey's weights, and count the points that have any."""
    inliers = 0
    for n in range(count):
        x, y, dx, dy = table[0, n], table[1, n], table[2, n], table[3, n]
        one, zero = np.float32(1), np.float32(0)
        along = (x, y, one, zero, zero, zero, -x * (x + dx), -y * (x + dx), dx)
        down = (zero, zero, zero, x, y, one, -x * (y + dy), -y * (y + dy), dy)
        ex, ey = -np.float64(dx), -np.float64(dy)
        for i in range(8):
            ex += along[i] * model[i]
            ey += down[i] * model[i]
        closeness = 1 - (ex * ex + ey * ey) / (tolerance * tolerance)
        if closeness > 0:
            inliers += 1
            for i in range(8):
                for j in range(9):
                    out[i, j] += closeness * closeness * (along[i] * along[j] + down[i] * down[j])
    for i in range(8):
        out[i, i] += 1e-3  # points in a line leave directions open: prefer no motion along them
    return inliers
