"""The table on disk, while it is edited here and elsewhere."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.data.clips import SCORED
from kinetrace.labelling.background import Notices
from kinetrace.labelling.serving import open_study
from kinetrace.labelling.table import label_file
from kinetrace.labelling.table.edits import Edit
from kinetrace.labelling.table.marks import Bout
from servers import wait_for

pytestmark = pytest.mark.usefixtures("here")

TABLE = Path("labels.csv")


def study_of(*paths, **options):
    return open_study([Path(each) for each in paths or ["videos"]], TABLE, Notices(), **options)


def add(study, label, start, end, recording=0):
    if label not in (SCORED, *study.labels.classes.names):
        study.labels.add_class(label)
    return edit(study, recording, add=(Bout(label, start, end),))


def edit(study, recording=0, **fields):
    own = study.recordings[recording]
    return study.labels.edit(own, study.open(own).clock, Edit(**fields))


def lines():
    return TABLE.read_text("utf-8").splitlines()


def backups():
    return [path.read_bytes() for path in sorted(Path("labels-files/backups").glob("2*"))]


def test_training_learns_only_from_what_was_labelled():
    study = study_of()
    assert not TABLE.exists()
    add(study, "jump", 0, 2)
    add(study, "wave", 4, 6)
    add(study, SCORED, 0, 4, recording=1)
    assert lines()[1:] == [
        "videos/day0.mp4,jump,0.000,2.000",
        "videos/day0.mp4,(scored),0.000,0.000",
        "videos/day0.mp4,wave,4.000,6.000",
        "videos/day1.mp4,(scored),0.000,4.000",
    ]
    facts = kinetrace.info(TABLE)
    assert (facts["scored_seconds"], facts["unreadable"]) == (8, [])


def test_a_users_own_table_keeps_its_columns_and_a_copy():
    typed = "My study\n\nVideo;Behaviour;From;To;Group;Weight;Notes;Empty\nday0;Jump;0:00,5;0:02;007;-5;a, b;\n"
    TABLE.write_text(typed := typed + "gone.mp4;jump;1;2;8;;;\n")
    add(study_of(), "wave", 4, 6)
    rows = list(csv.DictReader(lines()))
    assert list(rows[0]) == ["path", "label", "start", "end", "Group", "Weight", "Notes", "Empty"]
    assert [list(row.values()) for row in rows if row["label"] != SCORED] == [
        ["videos/day0.mp4", "Jump", "0.500", "2.000", "007", "-5", "a, b", ""],
        ["videos/day0.mp4", "wave", "4.000", "6.000", "007", "", "", ""],
        ["gone.mp4", "Jump", "1.000", "2.000", "8", "", "", ""],
    ]
    add(study_of(), "wave", 12, 14)
    assert backups() == [typed.encode()]


def test_a_table_from_excel_stays_readable_there():
    TABLE.write_text("path,label,start,end\nvideos/day0.mp4,Männchen,0,2\n", "utf-8-sig")
    add(study := study_of(), "wave", 4, 6)
    add(study, "wave", 12, 14)
    assert [line.count("\ufeff") for line in lines()] == [1, 0, 0, 0, 0]


def test_a_copy_of_a_video_gets_its_labels_and_a_namesake_does_not():
    Path("old.csv").write_text("path,label,start,end\nvideos/day0.mp4,jump,0,2\nvideos/day1.mp4,wave,4,6\n")
    shutil.copytree("videos", "local")
    Path("local/day1.mp4").write_bytes(Path("videos/day1.mp4").read_bytes()[::-1])
    study_of("local", "old.csv")
    assert sorted(lines()[1:]) == ["local/day0.mp4,jump,0.000,2.000", "videos/day1.mp4,wave,4.000,6.000"]


def test_a_row_that_is_added_outside_is_kept_even_at_the_last_moment(monkeypatch):
    add(study := study_of(), "jump", 0, 2)
    write_rows = label_file.write_rows

    def interfering(*given):
        monkeypatch.setattr(label_file, "write_rows", write_rows)
        with TABLE.open("a") as file:
            file.write("videos/day1.mp4,kick,1,2\n")
        write_rows(*given)

    monkeypatch.setattr(label_file, "write_rows", interfering)
    add(study, "jump", 8, 10)
    assert {"videos/day0.mp4,jump,8.000,10.000", "videos/day1.mp4,kick,1.000,2.000"} < set(lines())
    assert (study.labels.classes.names, study.labels.overwritten) == (["jump", "kick"], 0)


def test_an_old_copy_that_is_saved_over_the_table_loses_nothing():
    add(study := study_of(), "jump", 0, 2)
    old = TABLE.read_text()
    add(study, "wave", 4, 6)
    add(study, "jump", 1, 3)
    ours = TABLE.read_bytes()
    TABLE.write_text(old + "videos/day1.mp4,wave,4,6\n")
    study.labels.refresh()
    assert study.labels.overwritten
    assert backups() == [ours]
    study.labels.restore()
    assert set(lines()) == {*ours.decode().splitlines(), "videos/day1.mp4,wave,4.000,6.000"}
    assert not study.labels.overwritten


def test_a_row_that_is_deleted_outside_may_stay_deleted():
    add(study := study_of(), "jump", 0, 2)
    add(study, "jump", 8, 10)
    TABLE.write_text("\n".join(lines()[:-1]))
    study.labels.refresh()
    study.labels.accept_file()
    add(study, "jump", 16, 18)
    assert (study.labels.overwritten, [bout.start for bout in study.recordings[0].marks.bouts]) == (0, [0, 16])


def test_a_table_that_cannot_be_read_is_not_written():
    add(study := study_of(), "jump", 0, 2)
    good = TABLE.read_text()
    TABLE.write_text(broken := good + "videos/day0.mp4,jump,soon,later\n")
    study.labels.refresh()
    assert "line 4" in study.labels.unreadable
    with pytest.raises(InputError, match="line 4"):
        add(study, "jump", 8, 10)
    assert TABLE.read_text() == broken
    TABLE.write_text(good)
    study.labels.refresh()
    assert not study.labels.unreadable


def test_two_runs_share_a_table_and_an_undo_leaves_the_others_edit():
    one, other = study_of(), study_of()
    first, second = add(one, "jump", 0, 2), add(one, "jump", 8, 10)
    add(other, "jump", 1, 3)
    one.labels.repeat(second.inverse())
    with pytest.raises(KinetraceError, match="changed since"):
        one.labels.repeat(first.inverse())
    assert [line for line in lines() if "jump" in line] == ["videos/day0.mp4,jump,0.000,3.000"]


def test_classes_keep_their_keys_and_can_be_renamed():
    study = study_of()
    for name in ("wave", "=jmup", "unused"):
        study.labels.add_class(name)
    add(study, "=jmup", 0, 2)
    assert lines()[1] == "videos/day0.mp4,'=jmup,0.000,2.000"
    study = study_of()
    assert study.labels.classes.names == ["wave", "=jmup", "unused"]
    step = study.labels.rename_class("=jmup", " jump ")
    assert (study.labels.classes.names[1], sum(",jump," in line for line in lines())) == ("jump", 1)
    for name in ("WAVE", "(Scored)", " "):
        with pytest.raises(KinetraceError, match=r"is taken|needs a name"):
            study.labels.add_class(name)
    with pytest.raises(KinetraceError, match="has rows"):
        study.labels.remove_class("jump")
    study.labels.remove_class("unused")
    study.labels.repeat(step.inverse())
    assert study_of().labels.classes.names[:2] == ["wave", "=jmup"]


@pytest.mark.parametrize("ending", [".boris", ".eaf", ".csv"])
def test_other_annotations_are_taken_in_once(ending):
    Path("typed.csv").write_text("path,label,start,end\nvideos/day1.mp4,wave,4,6\nvideos/day1.mp4,jump,8,10\n")
    (source,) = kinetrace.convert("typed.csv", f"theirs{ending}")
    before, study = source.read_bytes(), study_of(source)
    assert [each.name for each in study.recordings] == ["day1.mp4"]
    edit(study, remove=Bout("wave", 4, 6))
    study = study_of("videos", source)
    study.open(study.recordings[1])
    assert (study.recordings[1].marks.bouts, source.read_bytes()) == ([("jump", 8, 10)], before)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", '=b, "c"', "07", SCORED, "undo"]),
            st.integers(0, 1),
            st.integers(0, 70),
            st.integers(1, 9),
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([0.04, 0.4]),
    st.sampled_from([None, {"left": (0, 0, 80, 120), "right": (80, 0, 80, 120)}]),
)
def test_the_table_is_read_back_as_the_page_shows_it(steps, unit, regions):
    """Two tabs take turns, so an undo need not be of the last edit."""
    TABLE.unlink(missing_ok=True)
    study, done = study_of(regions=regions), []
    for label, recording, start, length in steps:
        if label != "undo":
            done.append(add(study, label, start * unit, (start + length) * unit, recording))
        elif done and (step := done.pop(0).inverse()).change.fits(study.labels.table.rows):
            study.labels.repeat(step)
    assert study_of(regions=regions).labels.table.rows == study.labels.table.rows
    rows = kinetrace.read_dataset(TABLE).by_viewport() if study.labels.table.rows else {}
    for recording in (each for each in study.recordings if each.viewport in rows):
        assert any(clip.marks_scored for clip in rows[recording.viewport])
        bouts = [(name, *clip.span) for clip in rows[recording.viewport] for name in clip.labels if name != SCORED]
        assert sorted(bouts) == sorted(recording.marks.bouts)


def test_undoing_the_first_edit_leaves_what_was_scored():
    TABLE.write_text("path,label,start,end\nvideos/day0.mp4,jump,0,2\nvideos/day0.mp4,jump,24,26\n")
    study = study_of()
    study.labels.repeat(add(study, "wave", 4, 6).inverse())
    assert study.recordings[0].marks.scored.tolist() == [[0, 32]]


def test_a_column_that_is_added_outside_undoes_nothing_and_is_filled():
    add(study := study_of(), "jump", 0, 2)
    step = edit(study, remove=Bout("jump", 0, 2), add=(Bout("jump", 0, 3),))
    old = lines()
    add(study, "jump", 8, 10)
    TABLE.write_text("\n".join([f"{old[0]},group", *(f"{line},ann" for line in old[1:])]))
    study.labels.refresh()
    assert study.labels.overwritten == 1
    study.labels.restore()
    assert [(clip.span, clip.group) for clip in kinetrace.read_dataset(TABLE).clips] == [
        ((0, 0), "ann"), ((0, 3), "ann"), ((8, 10), "ann")
    ]  # fmt: skip
    with pytest.raises(KinetraceError, match="changed since"):
        study.labels.repeat(step.inverse())


def test_an_old_copy_that_is_saved_between_two_runs_loses_nothing(caplog):
    add(study := study_of(), "jump", 0, 2)
    old = TABLE.read_bytes()
    add(study, "jump", 8, 10)
    ours = TABLE.read_bytes()
    TABLE.write_bytes(old)
    study_of()
    assert backups() == [ours]
    assert "has been changed since it was last edited here" in caplog.text


def test_rows_of_a_missing_video_do_not_pass_to_its_namesake(caplog):
    TABLE.write_text("path,label,start,end\nunplugged/day0.mp4,jump,0.000,2.000\n")
    add(study := study_of(), "wave", 4, 6)
    assert (lines()[1], study.recordings[0].marks.bouts) == ("unplugged/day0.mp4,jump,0.000,2.000", [("wave", 4, 6)])
    assert "its rows are not taken for videos/day0.mp4" in caplog.text


def test_a_video_that_no_table_can_name_is_not_labelled():
    shutil.copy("videos/day0.mp4", name := os.fsdecode(b"caf\xe9.mp4"))
    with pytest.raises(InputError, match="rename it"):
        add(study_of(name), "jump", 0, 2)


def test_overlaps_in_a_video_that_is_not_open_count():
    TABLE.write_text("path,label,start,end\n" + "".join(f"videos/day{n}.mp4,{c},0,10\n" for n, c in ["0a", "1a", "1b"]))
    add(study := study_of("videos/day0.mp4"), "b", 2, 8)
    assert study.recordings[0].marks.bouts == [("a", 0, 10), ("b", 2, 8)]


def test_a_class_is_merged_into_another():
    add(study := study_of(), "jump", 0, 2)
    add(study, "hop", 8, 10)
    study.labels.add_class("wave")
    before, step = lines(), study.labels.rename_class("hop", "Jump")
    assert (study.labels.classes.names, sum(",jump," in line for line in lines())) == (["jump", "wave"], 2)
    study.labels.repeat(step.inverse())
    assert (study.labels.classes.names, lines()) == (["jump", "hop", "wave"], before)


def test_no_check_lies_where_suggestions_were_accepted():
    def checks(study):
        return np.hstack([study.open(each) and each.stretches.is_check for each in study.recordings])

    for number in range(2, 6):
        shutil.copy("videos/day0.mp4", f"videos/day{number}.mp4")
    study = study_of()
    assert checks(study).any()
    for recording in range(6):
        edit(study, recording, add=(Bout(SCORED, 0, 32),), suggested=((0, 32),))
    assert (checks(study).any(), checks(study_of()).any()) == (False, False)


@pytest.mark.parametrize("method", ["bow", "fisher"])
def test_a_model_of_the_first_release_suggests_and_gives_the_tables(method):
    study = study_of("videos/day0.mp4", model=Path(__file__).parents[1] / f"model/format1/{method}.safetensors")
    study.start()
    wait_for(lambda: study.recordings[0].judgement)
    assert study.recordings[0].judgement.scores.actions == study.model.actions
    study.results.ask(tables=True, bin_seconds=None)
    wait_for(lambda: not study.results.chore.is_busy)
    assert (study.results.written, study.results.error, TABLE.exists()) == (["bouts.csv", "summary.csv"], "", False)


def test_each_region_is_a_recording():
    regions = {"left": (0, 0, 80, 120), "right": (80, 0, 80, 120)}
    add(study_of("videos/day0.mp4", regions=regions), "jump", 0, 2, recording=1)
    assert [clip.region for clip in kinetrace.read_dataset(TABLE).clips] == [regions["right"]] * 2
    assert [each.name for each in study_of().recordings] == ["day0.mp4: right", "day1.mp4"]
    add(study_of(), "jump", 0, 2, recording=1)
    with pytest.raises(InputError, match="for the whole picture"):
        study_of(regions=regions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.mp4", "-o", "labels.csv"], "gone.mp4: no such file"),
        (["videos", "-o", "labels.boris"], "kept in a .csv table"),
        (["videos", "-o", "other.csv"], "other.csv: is a table of"),
        (["videos", "-o", "frames.csv"], "is a table of frames, which is not written to"),
        (["videos", "-o", "labels.csv", "--where", "a=b"], "are for an annotation file"),
        (["videos", "-o", "labels.csv", "--model", "other.csv"], "other.csv"),
        (["videos", "-o", "labels.csv", "--port", "70000"], "port"),
    ],
)
def test_what_is_refused(run, arguments, message):
    Path("other.csv").write_text("animal,weight\nm1,20\n")
    Path("frames.csv").write_text("path,frame,jump,wave\n" + "".join(f"videos/day0.mp4,{n},1,0\n" for n in range(50)))
    status, out, errors = run("label", *arguments, "--no-browser")
    assert (status, out) == (2, "")
    assert message in errors
