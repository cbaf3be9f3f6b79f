import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fidelity import REFERENCES, agreement
from footage import shaken
from kinetrace import InputError, TrackerSettings, Trajectories, extract_trajectories, read_trajectories
from kinetrace.trajectories.text_input import camera_of
from kinetrace.trajectories.text_output import as_text
from support import moving_square


@pytest.fixture(scope="module")
def found():
    return extract_trajectories(moving_square(60))


def read(path, **options):
    return Trajectories.join(list(read_trajectories(path, **options)))


@pytest.mark.kernels
@given(arrays(np.float32, (2, 45), elements=st.floats(-1, 1, width=32) | st.floats(-1e7, 1e7, width=32)))
def test_text_is_what_printf_writes(rows):
    rows[:, 0] = abs(rows[:, 0]).round()
    tracker = TrackerSettings(length=1, spatial_cells=1, temporal_cells=1)
    layout = "%d\t" + "%f\t" * 11 + "%.7f\t" * 33 + "\n"
    text = as_text(Trajectories.from_rows(rows[:, :10], rows[:, 10:], None, tracker))
    assert text.decode() == "".join(layout % tuple(row) for row in rows)


@pytest.mark.parametrize(
    "saved",
    [bytes, gzip.compress, lambda t: t.replace(b"\t\n", b"\r\n\r\n"), lambda t: t.replace(b"\t", b" ").rstrip()],
)
def test_reading_gives_back_what_was_written(found, tmp_path, saved):
    (tmp_path / "a.txt").write_bytes(saved(as_text(found)))
    again = read(tmp_path / "a.txt")
    np.testing.assert_allclose(again.header, found.header, atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(again.descriptors, found.descriptors, atol=1e-6)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [*lines[:6], lines[6][:-21] + b"\n", *lines[7:]], "line 7 has 434 fields, not 436"),
        (lambda lines: [*lines[:9], lines[9].replace(b"\t0.", b"\tx.", 1)], "line 10 has a field that is not a finite"),
        (lambda lines: [lines[0], b"nan\t" * 436], "line 2 has a field that is not a finite"),
        (lambda lines: [gzip.compress(b"".join(lines))[:-50]], "gzip file is truncated"),
        (lambda lines: [b"my notes\n"], "line 1 has 2 fields, not 436; it is not trajectory text"),
        (lambda lines: [b"\xff\xfe\x00"], "neither a video nor trajectories"),
    ],
)
def test_damaged_files_name_the_line(found, tmp_path, damage, message):
    (tmp_path / "a.txt").write_bytes(b"".join(damage(as_text(found).splitlines(keepends=True))))
    with pytest.raises(InputError, match=f"a.txt: .*{message}"):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize("camera", ["moving", "fixed"])
def test_the_program_is_recognised_from_its_output(camera):
    frames = shaken(moving_square(20, step=(0.8 if camera == "fixed" else 2, 0)), pixels=0)
    assert camera_of(extract_trajectories(frames, tracker=TrackerSettings(preset="original", camera=camera))) == camera


@pytest.mark.parametrize("name", REFERENCES)
def test_agreement_with_the_2013_programs(real_data, name):
    found, ice = agreement(real_data, name), "Ice" in name
    assert min(found.theirs_paired, found.ours_paired) >= (0.90 if ice else 0.97)
    for descriptor, cosines in found.cosines.items():
        assert np.median(cosines) >= (0.97 if ice and descriptor == "shape" else 0.99)
        assert ice or np.percentile(cosines, 5) >= 0.95
    assert ice or found.fisher_cosine >= 0.95


@pytest.mark.parametrize("name", REFERENCES)
def test_the_reference_text_is_reproduced_byte_for_byte(real_data, name):
    path = real_data / "reference" / f"{name}.txt.gz"
    assert as_text(read(path)) == gzip.decompress(path.read_bytes())
    assert camera_of(next(read_trajectories(path))) == REFERENCES[name][1]
