"""A quick, robust fit of a homography to points that have moved a little."""

import numpy as np

from kinetrace.simd import LANES, inline, kernel, load, maximum, minimum, splat, store, total, where_less, whole_lanes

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
    model = np.zeros(9)
    if not (radius := _fit(points, moves, _DRAWS, tolerance, model)):
        return np.eye(3)
    to_unit = np.array([[1 / radius, 0, -1], [0, 1 / radius, -1], [0, 0, 1]])
    from_unit = np.array([[radius, 0, radius], [0, radius, radius], [0, 0, 1]])
    return from_unit @ (np.eye(3) + model.reshape(3, 3)) @ to_unit


@kernel
def _fit(points: np.ndarray, moves: np.ndarray, draws: np.ndarray, tolerance: float, model: np.ndarray) -> float:
    """The fit is made around the origin, at unit scale. Returns the pixels in a unit, or 0 if it fails."""
    radius, table = np.float64(points.max()) / 2, np.zeros((4, whole_lanes(len(points))), np.float32)
    table[2:] = 1000  # the padding agrees with nothing
    for n in range(len(points)):
        for c in range(2):
            table[c, n], table[2 + c, n] = points[n, c] / radius - 1, moves[n, c] / radius
    _best_affine(table, len(points), draws, tolerance / radius, model)
    return radius if _refit(table, tolerance / radius, model) else 0.0


@kernel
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


@kernel
def _refit(table: np.ndarray, tolerance: float, model: np.ndarray) -> bool:
    """Improve `model` by reweighted least squares, and say whether enough points agree with it."""
    rows, normal = np.zeros((9, 2 * table.shape[1]), np.float32), np.empty((8, 9))
    for _ in range(_REFITS):
        if _weighted_rows(table, model, tolerance, rows) <= _MIN_INLIERS:
            return False
        _normal_equations(rows, normal)
        for i in range(8):  # Gauss-Jordan: the matrix is positive definite, so it needs no pivoting
            for k in range(8):
                factor = normal[k, i] / normal[i, i] if k != i else 0.0
                for j in range(9):
                    normal[k, j] -= factor * normal[i, j]
        for i in range(8):
            model[i] = normal[i, 8] / normal[i, i]
    return True


@inline
def _weighted_rows(table: np.ndarray, model: np.ndarray, tolerance: float, out: np.ndarray) -> float:
    """The linear fit's equations under Tukey's weights, as columns: those for x, then those for y.

    Returns the number of points that have any weight.
    """
    inliers = splat(0)
    for n in range(0, table.shape[1], LANES):
        x, y, dx, dy = load(table, (0, n)), load(table, (1, n)), load(table, (2, n)), load(table, (3, n))
        depth = x * model[6] + y * model[7]
        ex = x * model[0] + y * model[1] + model[2] - depth * (x + dx) - dx
        ey = x * model[3] + y * model[4] + model[5] - depth * (y + dy) - dy
        weight = maximum(1 - (ex * ex + ey * ey) / (tolerance * tolerance), 0)
        inliers += where_less(0, weight, 1, 0)
        for c, place, move in ((0, x, dx), (1, y, dy)):
            at = c * table.shape[1] + n
            store(out, (3 * c, at), weight * x)
            store(out, (3 * c + 1, at), weight * y)
            store(out, (3 * c + 2, at), weight)
            store(out, (6, at), weight * x * (0 - place - move))
            store(out, (7, at), weight * y * (0 - place - move))
            store(out, (8, at), weight * move)
    return total(inliers)


@inline
def _normal_equations(rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(8):
        for j in range(i, 9):
            sums = splat(0)
            for n in range(0, rows.shape[1], LANES):
                sums += load(rows, (i, n)) * load(rows, (j, n))
            out[i, j] = total(sums)
        for j in range(i):
            out[i, j] = out[j, i]
        out[i, i] += 1e-3  # points in a line leave directions open: prefer no motion along them
