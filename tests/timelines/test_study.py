"""The files that `timeline` writes for a study."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from annotation_forms import table_rows
from kinetrace.report.study_tables import write_summary
from kinetrace.timelines.intervals import class_totals
from kinetrace.timelines.scores import Interval
from support import write_recording


def test_every_file_of_a_study_gives_its_bouts_back(run, model_file, tmp_path):
    for name in ("a/day.mp4", "b/day.mp4"):
        write_recording(tmp_path / "videos" / name, [("jump", 2), (None, 2), ("wave", 2)])
    (tmp_path / "videos/broken.mp4").write_bytes(b"no video")
    outputs = "--csv t.csv --elan t.eaf --boris t.boris --frames f.csv --summary s.csv --bin 2.5 --plot p.png".split()
    for _ in range(2):
        status, out, _ = run("timeline", model_file, "videos", "--json", *outputs)
        assert status == 1
    bouts = sorted((each["label"], each["start"], each["end"]) for each in map(json.loads, out.splitlines()))
    assert len(bouts) >= 4
    for name in ("t.csv", "t", "t.boris", "f.csv"):
        back = sorted(row[1:] for row in table_rows(*kinetrace.convert(name, f"{name}-back.csv")))
        assert [row[0] for row in back] == [row[0] for row in bouts]
        np.testing.assert_allclose([row[1:] for row in back], [row[1:] for row in bouts], atol=0.021)
    summary = pd.read_csv("s.csv")
    assert (len(summary), summary["count"].sum()) == (2 * 3 * 3, len(bouts))
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert kinetrace.read_dataset("t.csv").classes == sorted({row[0] for row in bouts})


@given(st.sets(st.integers(0, 1000), max_size=12), st.sampled_from([0.7, 2.5, 10, 60]))
def test_a_summary_agrees_with_plain_arithmetic(tmp_path, hundredths, length):
    times = sorted(each / 100 for each in hundredths)
    bouts = [Interval(start, end, "run") for start, end in zip(times[::2], times[1::2], strict=False)]
    facts = {"intervals": bouts, "totals": class_totals(bouts, ["run"]), "times": np.empty(0), "scores": np.empty(0)}
    write_summary(
        [kinetrace.Timeline(path=Path("a.mp4"), duration=10, classes=("run",), **facts)], tmp_path / "s.csv", length
    )
    rows = list(pd.read_csv(tmp_path / "s.csv").itertuples())
    assert [row.bin_start for row in rows] + [10] == [0] + [row.bin_end for row in rows]
    for row in rows:
        begun = [each for each in bouts if row.bin_start <= each.start < row.bin_end]
        seconds = sum(max(min(each.end, row.bin_end) - max(each.start, row.bin_start), 0) for each in bouts)
        mean = sum(each.end - each.start for each in begun) / len(begun) if begun else np.nan
        expected = (len(begun), seconds, mean, begun[0].start if begun else np.nan)
        assert (row.count, row.seconds, row.mean_bout, row.first_onset) == pytest.approx(
            expected, abs=1e-3, nan_ok=True
        )


def test_a_study_that_outgrows_the_cache_goes_on_where_it_stopped(model, tmp_path, monkeypatch):
    monkeypatch.setattr("kinetrace.features.keys._SETTLED_SECONDS", 0)
    monkeypatch.setattr("kinetrace.timelines.saved_scores._RENEWING_SECONDS", 0)
    videos = [tmp_path / f"{n}.mp4" for n in range(5)]
    for n, video in enumerate(videos):
        write_recording(video, [("jump", 2), (None, 1 + n / 5), ("wave", 2)])
    kinetrace.timeline(model, videos[0], cache=tmp_path / "one")
    room = 2.5 * sum(file.stat().st_size for file in (tmp_path / "one").rglob("*.features"))
    options = {"cache": tmp_path / "cache", "cache_limit_gb": room / 1e9, "jobs": 1}
    first = [each.intervals for each in kinetrace.timeline_many(model, videos, **options)]
    with monkeypatch.context() as patch:
        patch.setattr("kinetrace.timelines.timeline.scores_along", lambda *_, **__: pytest.fail("judged again"))
        assert [each.intervals for each in kinetrace.timeline_many(model, videos, **options)] == first
    write_recording(videos[0], [("wave", 3)])
    assert [each.label for each in kinetrace.timeline(model, videos[0], **options).intervals] == ["wave"]


def test_what_follows_a_start_with_no_stop_is_not_measured(model, tmp_path):
    write_recording(tmp_path / "a.mp4", [("jump", 2), (None, 2), ("wave", 2)])
    (tmp_path / "t.csv").write_text("label,start,end\njump,0,2\nwave,4,\n")
    assert kinetrace.timeline(model, tmp_path / "a.mp4", truth=tmp_path / "t.csv").scored.tolist() == [[0, 4]]


@pytest.mark.parametrize("option", ["--csv", "--frames"])
def test_a_corrected_table_is_labels(option, run, model_file, tmp_path):
    write_recording(tmp_path / "a.mp4", [("jump", 2), (None, 2), ("wave", 2)])
    command, table = ("timeline", model_file, "a.mp4", option, "out/t.csv"), tmp_path / "out/t.csv"
    assert run(*command)[0] == 0
    table.write_bytes(corrected := table.read_bytes().replace(b"jump", b"hop"))
    assert (run(*command)[0], table.read_bytes()) == (2, corrected)
    assert "hop" in kinetrace.read_dataset("out").classes
