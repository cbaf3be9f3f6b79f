"""Every form of the same labels gives the same bouts, and so the same model."""

import json
import os
import subprocess
from collections import Counter

import numpy as np
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from annotation_forms import COUNTING_FRAMES, FORMS, table, table_rows, write_form
from kinetrace import AnnotationFile
from support import SMALL, write_recording


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("videos"), []
    for name in ("day 1.mp4", "day 2.mp4"):
        bouts = write_recording(folder / name, [(None, 1), ("jump", 2), ("wave", 2), (None, 1), ("jump", 2)])
        rows += [(name, {"jump": "sauté"}.get(label, label), start, end) for _, label, start, end in bouts]
    return folder, rows


def joined(rows):
    """Rows of a label that adjoin are one bout."""
    bouts = []
    for row in sorted(rows):
        if bouts and bouts[-1][:2] == row[:2] and bouts[-1][3] == row[2]:
            bouts[-1] = (*bouts[-1][:3], row[3])
        else:
            bouts.append(row)
    return bouts


def assert_comes_back(name, rows, videos, folder):
    kinetrace.convert(AnnotationFile(write_form(name, rows, folder), videos), folder / "back.csv")
    back, rows = joined(table_rows(folder / "back.csv")), joined(rows)
    assert [row[:2] for row in back] == [row[:2] for row in rows]
    precision = 0.021 if name in COUNTING_FRAMES else 1e-6
    np.testing.assert_allclose([row[2:] for row in back], [row[2:] for row in rows], atol=precision, rtol=0)


@pytest.mark.parametrize("name", FORMS)
def test_the_same_bouts(name, study, tmp_path):
    assert_comes_back(name, study[1], study[0], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMS)
def test_the_same_bouts_of_the_falls(name, real_data, tmp_path):
    rows = table_rows(real_data / "falls/labels.csv")
    assert_comes_back(name, rows, real_data / "falls", tmp_path)


def test_the_same_model(study, tmp_path):
    videos, rows = study
    (tmp_path / "plain.csv").write_text(table("path,label,start,end", rows[::-1]), "utf-8")
    files = [
        tmp_path / "plain.csv",
        *(write_form(name, rows, tmp_path) for name in ("project.boris", "elan", "studio.json")),
    ]
    assert len({kinetrace.train(AnnotationFile(file, videos), config=SMALL).to_bytes() for file in files}) == 1


labels = st.sampled_from(["walk", "=1+1", "<b>&amp;", "-", 'a,"b"', "走", "x@y (2)"])
bouts = st.tuples(st.sampled_from(["a.mp4", "b.mp4"]), labels, st.integers(0, 4000), st.sampled_from([0, 2, 700]))


@pytest.mark.parametrize("suffix", [".eaf", ".boris"])
@given(st.lists(st.tuples(bouts, st.sampled_from(["", "m1", "m2"])), min_size=1, max_size=8))
def test_what_is_written_is_read_back(suffix, tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("round")
    rows = [
        (v, name, (a + 5000 * n) / 1000, (a + 5000 * n + b) / 1000, who, v[0])
        for n, ((v, name, a, b), who) in enumerate(drawn)
    ]
    (folder / "in.csv").write_text(table("path,label,start (s),end,subject,group", rows), "utf-8")
    written = kinetrace.convert(folder / "in.csv", folder / f"out{suffix}")
    kinetrace.convert(written[0].parent if written[1:] else written[0], folder / "back.csv")
    back = [
        (v, name.lstrip("'"), a, b, who or "", group)
        for v, name, a, b, who, group in table_rows(folder / "back.csv", "subject", "group")
    ]
    assert sorted(back) == sorted(rows)


def test_pympi_reads_our_elan_file(tmp_path):
    rows = [("a.mp4", "walk", 1, 5), ("a.mp4", "walk", 4, 6.25), ("a.mp4", "<sit>", 7, 8)]
    (tmp_path / "in.csv").write_text(table("path,label,start,end", rows))
    file = pympi.Eaf(*kinetrace.convert(tmp_path / "in.csv", tmp_path / "out.eaf"))
    assert {tier: file.get_annotation_data_for_tier(tier) for tier in file.get_tier_names()} == {
        "walk": [(1000, 5000, "walk")],
        "walk (2)": [(4000, 6250, "walk")],
        "<sit>": [(7000, 8000, "<sit>")],
    }


ASKING_BORIS = """
import importlib.util, json, sys, unittest.mock
sys.modules["boris"] = importlib.util.module_from_spec(importlib.util.find_spec("boris"))  # without its window
sys.modules["boris.mpv2"] = sys.modules["boris.player_dock_widget"] = unittest.mock.MagicMock()  # or its player
from boris import db_functions, project_functions
project = project_functions.open_project_json(sys.argv[1])[2]
faults = project_functions.check_project_integrity(project, "s", sys.argv[1], media_file_available=True)
assert not faults, faults
database = db_functions.load_aggregated_events_in_db(project, [], [], [])[2]
rows = database.execute("SELECT observation, behavior, start, stop, subject, modifiers FROM aggregated_events")
print(json.dumps(list(map(list, rows))))
"""


@pytest.mark.slow
@pytest.mark.skipif(
    "KINETRACE_TEST_BORIS" not in os.environ, reason="KINETRACE_TEST_BORIS names no Python that has BORIS"
)
def test_boris_reads_our_project(study, tmp_path):
    rows = [(*row, "rat", "fast") for row in study[1]] + [("day 1.mp4", "bite", 0.5, 0.5, "rat", "")]
    (tmp_path / "in.csv").write_text(table("path,label,start,end,subject,modifiers", rows), "utf-8")
    (project,) = kinetrace.convert(AnnotationFile(tmp_path / "in.csv", study[0]), tmp_path / "out.boris")
    found = subprocess.check_output([os.environ["KINETRACE_TEST_BORIS"], "-c", ASKING_BORIS, project])
    assert sorted(json.loads(found.splitlines()[-1])) == sorted([video[:-4], *rest] for video, *rest in rows)


def totals(rows):
    found = Counter()
    for _, label, start, end, subject in rows:
        found[subject, label] += end - start
    return {key: round(seconds, 3) for key, seconds in found.items()}


@pytest.mark.parametrize("name", ["boris-project.boris", "boris-tabular.csv"])
def test_boriss_own_time_budget(name, real_data, tmp_path):
    kinetrace.convert(
        AnnotationFile(real_data / "exports" / name, where={"observation": "observation #1"}), tmp_path / "t.csv"
    )
    assert totals(table_rows(tmp_path / "t.csv", "subject")) == {("subject1", "s"): 16.875, ("subject2", "s"): 7.675}


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("boris-aggregated.tsv", 18, ("video_test_25fps_180s.mp4", "s", 1.8, 8.125)),
        ("label-studio-task.json", 13, ("1.mp4", "Parado sin movimiento", 0, 1.5)),
        ("label-studio-project.json", 126, ("Video_1.mp4", "parandose", 0.708333, 1.541667)),
        ("lab-intervals.csv", 103, ("FST_1.json", "Floating", 161.315, 162.023)),
        ("via-edited.csv", 93, ("seq_4_seq_4_view_5.webm", "inserting vertical short rods", 1.023, 3.10642)),
    ],
)
def test_real_exports(name, count, first, real_data, tmp_path):
    rows = table_rows(*kinetrace.convert(real_data / "exports" / name, tmp_path / "t.csv"))
    assert (len(rows), rows[0]) == (count, first)
