import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kinetrace.channels.vectors import OnDisk
from kinetrace.sequences.cells import SKETCH, _sketch
from kinetrace.sequences.pace import PACES
from kinetrace.sequences.windows import WINDOWS, window_rows


def cells_of(count):
    return np.random.default_rng(count).normal(size=(count, SKETCH + PACES)).astype(np.float32)


def plain_row(cells, centre):
    parts = []
    for first, last in WINDOWS:
        inside = cells[np.arange(centre + first, centre + last + 1).clip(0, len(cells) - 1)]
        total = inside[:, :SKETCH].sum(axis=0)
        parts += [total / np.sqrt(total @ total + 20), inside[:, SKETCH:].mean(axis=0)]
    return np.concatenate(parts)


@settings(max_examples=8)
@given(st.lists(st.integers(0, 29), min_size=1, max_size=200), st.data())
def test_windows_of_any_cells_in_any_order(tmp_path, order, data):
    cells, centres = cells_of(30), sorted(data.draw(st.sets(st.integers(0, len(order) - 1), min_size=1, max_size=5)))
    rows = window_rows(OnDisk(cells, cells.shape[1], tmp_path), np.array(order), np.array(centres), WINDOWS)
    np.testing.assert_allclose(np.vstack(list(rows)), [plain_row(cells[order], at) for at in centres], atol=1e-5)


def test_the_sketch_that_saved_models_rely_on_stays_the_same():
    sketch = _sketch(4).of(np.array([1.0, 2, 3, 4]))
    assert {at: sketch[at] for at in np.flatnonzero(sketch)} == {1653: 3, 2607: 2, 2732: 1, 3264: 4}
