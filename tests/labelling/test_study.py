"""The table on disk, while it is edited here and elsewhere."""

import csv
from pathlib import Path

import pytest

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.data.clips import SCORED
from kinetrace.labelling.background import Notices
from kinetrace.labelling.serving import open_study
from kinetrace.labelling.table import label_file
from kinetrace.labelling.table.edits import Edit
from kinetrace.labelling.table.marks import Bout

pytestmark = pytest.mark.usefixtures("here")

TABLE = Path("labels.csv")


def study_of(*paths, **options):
    return open_study([Path(each) for each in paths or ["videos"]], TABLE, Notices(), **options)


def add(study, label, start, end, recording=0):
    if label not in (SCORED, *study.classes.names):
        study.add_class(label)
    return study.edit(study.recordings[recording], Edit(add=(Bout(label, start, end),)))


def lines():
    return TABLE.read_text("utf-8").splitlines()


def backups():
    return [path.read_bytes() for path in sorted(Path("labels-files/backups").glob("*"))]


def test_training_learns_only_from_what_was_labelled():
    study = study_of()
    assert not TABLE.exists()
    add(study, "jump", 0, 2)
    add(study, "wave", 4, 6)
    add(study, SCORED, 0, 4, recording=1)
    assert lines()[1:] == [
        "videos/day0.mp4,jump,0.0,2.0",
        "videos/day0.mp4,(scored),0.0,0.0",
        "videos/day0.mp4,wave,4.0,6.0",
        "videos/day1.mp4,(scored),0.0,4.0",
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
        ["videos/day0.mp4", "Jump", "0.5", "2.0", "007", "-5", "a, b", ""],
        ["videos/day0.mp4", "wave", "4.0", "6.0", "007", "", "", ""],
        ["gone.mp4", "Jump", "1.0", "2.0", "8", "", "", ""],
    ]
    add(study_of(), "wave", 12, 14)
    assert backups() == [typed.encode()]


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
    assert {"videos/day0.mp4,jump,8.0,10.0", "videos/day1.mp4,kick,1.0,2.0"} < set(lines())
    assert (study.classes.names, len(study.undone)) == (["jump", "kick"], 0)


def test_an_old_copy_that_is_saved_over_the_table_loses_nothing():
    add(study := study_of(), "jump", 0, 2)
    old = TABLE.read_text()
    add(study, "wave", 4, 6)
    add(study, "jump", 1, 3)
    ours = TABLE.read_bytes()
    TABLE.write_text(old + "videos/day1.mp4,wave,4,6\n")
    study.refresh()
    assert study.undone
    assert backups() == [ours]
    study.restore()
    assert set(lines()) == {*ours.decode().splitlines(), "videos/day1.mp4,wave,4.0,6.0"}
    assert not study.undone


def test_a_row_that_is_deleted_outside_may_stay_deleted():
    add(study := study_of(), "jump", 0, 2)
    add(study, "jump", 8, 10)
    TABLE.write_text("\n".join(lines()[:-1]))
    study.refresh()
    study.accept_file()
    add(study, "jump", 16, 18)
    assert (len(study.undone), [bout.start for bout in study.recordings[0].marks.bouts]) == (0, [0, 16])


def test_a_table_that_cannot_be_read_is_not_written():
    add(study := study_of(), "jump", 0, 2)
    good = TABLE.read_text()
    TABLE.write_text(broken := good + "videos/day0.mp4,jump,soon,later\n")
    study.refresh()
    assert "line 4" in study.unreadable
    with pytest.raises(InputError, match="line 4"):
        add(study, "jump", 8, 10)
    assert TABLE.read_text() == broken
    TABLE.write_text(good)
    study.refresh()
    assert not study.unreadable


def test_two_runs_share_a_table_and_an_undo_leaves_the_others_edit():
    one, other = study_of(), study_of()
    first, second = add(one, "jump", 0, 2), add(one, "jump", 8, 10)
    add(other, "jump", 1, 3)
    one.repeat(second.inverse())
    with pytest.raises(KinetraceError, match="changed since"):
        one.repeat(first.inverse())
    assert [line for line in lines() if "jump" in line] == ["videos/day0.mp4,jump,0.0,3.0"]


def test_classes_keep_their_keys_and_can_be_renamed():
    study = study_of()
    for name in ("wave", "=jmup", "unused"):
        study.add_class(name)
    add(study, "=jmup", 0, 2)
    assert lines()[1] == "videos/day0.mp4,'=jmup,0.0,2.0"
    study = study_of()
    assert study.classes.names == ["wave", "=jmup", "unused"]
    step = study.rename_class("=jmup", " jump ")
    assert (study.classes.names[1], sum(",jump," in line for line in lines())) == ("jump", 1)
    for name in ("WAVE", "(Scored)", " "):
        with pytest.raises(KinetraceError, match=r"is taken|needs a name"):
            study.add_class(name)
    with pytest.raises(KinetraceError, match="has rows"):
        study.remove_class("jump")
    study.remove_class("unused")
    study.repeat(step.inverse())
    assert study_of().classes.names == ["wave", "=jmup"]


@pytest.mark.parametrize("ending", [".boris", ".eaf", ".csv"])
def test_other_annotations_are_taken_in_once(ending):
    Path("typed.csv").write_text("path,label,start,end\nvideos/day1.mp4,wave,4,6\nvideos/day1.mp4,jump,8,10\n")
    (source,) = kinetrace.convert("typed.csv", f"theirs{ending}")
    before, study = source.read_bytes(), study_of(source)
    assert [each.name for each in study.recordings] == ["day1.mp4"]
    study.edit(study.recordings[0], Edit(remove=Bout("wave", 4, 6)))
    study = study_of("videos", source)
    study.open(study.recordings[1])
    assert (study.recordings[1].marks.bouts, source.read_bytes()) == ([("jump", 8, 10)], before)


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
