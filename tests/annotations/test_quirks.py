"""What the formats hold besides plain bouts, and bad input."""

import datetime
import json
import zipfile

import openpyxl
import pympi
import pytest

import kinetrace
from annotation_forms import boris, label_studio, observation, table, table_rows
from kinetrace import AnnotationFile, InputError, KinetraceError
from support import moving_square, write_video


@pytest.fixture
def convert(tmp_path):
    def convert(name, text, *more, **options):
        if text is not None:
            (tmp_path / name).write_text(text)
        (tmp_path / "out.csv").unlink(missing_ok=True)
        return table_rows(*kinetrace.convert(AnnotationFile(tmp_path / name, **options), tmp_path / "out.csv"), *more)

    return convert


def test_an_observation_of_several_files(convert, caplog):
    events = [[8, "m1", "run", "fast", ""], [13, "m1", "run", "fast", ""], [14, "", "bite", "None", ""]]
    observations = {
        "one": observation(["a.mp4", "b.mp4"], events, media_info={"length": {"a.mp4": 10, "b.mp4": 10}}),
        "in the field": {"type": "LIVE", "file": [], "events": events},
    }
    assert convert("p.boris", boris(observations, ["run"], ["bite"]), "subject", "modifiers") == [
        ("a.mp4", "run", 8, 10, "m1", "fast"),
        ("b.mp4", "run", 0, 3, "m1", "fast"),
        ("b.mp4", "bite", 4, 4, "", ""),
    ]
    assert "of no video, so they are left out: 'in the field'" in caplog.text
    assert convert("p.boris", None, columns={"label": "label+modifiers"}, where={"Subject": "M1"})[0][1] == "run fast"
    with pytest.raises(InputError, match="no row has the subject 'm2'; there are 'm1', ''"):
        convert("p.boris", None, where={"subject": ["m1", "m2"]})


def test_times_that_need_an_earlier_video_wait_for_it(convert, tmp_path):
    header = "Observation id,Media file,Total length,Subject,Behavior,Behavior type,Start (s),Stop (s)"
    rows = [("o", "a.mp4", 4, "", "run", "STATE", 0, 1), ("o", "b.mp4", 4, "", "run", "STATE", 2.5, 3)]
    assert convert("old.csv", table(header, rows), "preceded_by")[1] == ("b.mp4", "run", 2.5, 3, "a.mp4")
    assert "count from the start of a.mp4" in str(*kinetrace.read_dataset(tmp_path / "out.csv").faults)
    for name in ("a.mp4", "b.mp4"):
        write_video(tmp_path / name, moving_square(50))
    assert kinetrace.read_dataset(tmp_path / "out.csv").clips[1].span == (0.5, 1)
    assert convert("old.csv", None)[1] == ("b.mp4", "run", 0.5, 1)


def test_a_start_with_no_stop_is_named_and_its_stretch_is_not_background(run, tmp_path):
    write_video(tmp_path / "a.mp4", moving_square(100))
    events = [[time, "", "run", "", ""] for time in (1, 2, 3)]
    (tmp_path / "p.boris").write_text(boris({"one": observation(["a.mp4"], events)}, ["run"]))
    status, _, messages = run("convert", "p.boris", "-o", "t.csv")
    assert (status, table_rows(tmp_path / "t.csv")) == (1, [("a.mp4", "run", 1, 2)])
    assert "observation 'one', event 3: run from 3 s has a start but no stop" in messages
    facts = kinetrace.info("p.boris")
    assert (facts["format"], facts["scored_seconds"], len(facts["unreadable"])) == ("BORIS project", 3, 1)


def test_elans_dependent_tiers_and_tiers_that_are_classes(convert, tmp_path, caplog):
    file = pympi.Eaf()
    file.add_linguistic_type("parts", "Symbolic_Subdivision", False)
    file.add_tier("phase", "parts", "default")
    file.add_tier("groom")
    file.add_annotation("default", 1000, 3000, "reach")
    file.add_annotation("default", 5000, 6000, "")
    file.add_annotation("groom", 7000, 8000, "")
    file.add_ref_annotation("phase", "default", 1500, "out")
    file.add_ref_annotation("phase", "default", 1500, "back", prev=next(iter(file.tiers["phase"][1])))
    file.to_file(tmp_path / "rat.eaf")
    assert sorted(row[1:] for row in convert("rat.eaf", None, "tier")) == [
        ("back", 2, 3, "phase"),
        ("groom", 7, 8, ""),
        ("out", 1, 2, "phase"),
        ("reach", 1, 3, "default"),
    ]
    kinetrace.read_dataset(tmp_path / "rat.eaf")
    assert "no text are left out, 1 in all" in caplog.text
    assert "the rows of each tier count together: 'default', 'phase'" in caplog.text


def test_label_studios_rate(convert, tmp_path):
    text = label_studio([("a.mp4", "run", 1.25, 2.5)])
    assert convert("s.json", text, frame_rate=30) == [("a.mp4", "run", 1, 2)]
    write_video(tmp_path / "a.mp4", moving_square(50))
    with pytest.raises(InputError, match=r"task 1: frame 60 would lie past the end of a\.mp4.*--frame-rate"):
        convert("s.json", text)


def test_columns_of_marks_are_for_the_video_that_they_are_named_after(convert, tmp_path):
    text = ",background,swim,stop\n0,0,1,0\n1,0,1,1\n2,1,0,0\n3,-1,-1,-1\n"
    with pytest.raises(InputError, match="line 2 counts frames, and the rate of rat is unknown"):
        convert("rat_labels.csv", text)
    write_video(tmp_path / "rat.mp4", moving_square(4))
    assert convert("rat_labels.csv", text) == [("rat.mp4", "swim", 0, 0.08), ("rat.mp4", "stop", 0.04, 0.08)]
    (tmp_path / "out.csv").unlink()
    assert [clip.span for clip in kinetrace.read_dataset(tmp_path).clips if clip.marks_scored] == [(0, 3)]


def test_videos_are_found_by_name_but_never_guessed(tmp_path):
    for name in ("day1/a.mp4", "day2/a.mp4", "day2/b.mp4", "day2/c.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = ["D:\\lab\\Day2\\A.MP4", "a.mp4", "/x/b.mp4", "/y/b.mp4", "day1/c.mp4", "day3/c.mp4"]
    (tmp_path / "t.csv").write_text(table("video,label", [(name, "run") for name in names]))
    data = kinetrace.read_dataset(tmp_path / "t.csv")
    assert data.paths == [tmp_path / "day2/a.mp4", tmp_path / "day1/c.mp4", tmp_path / "day3/c.mp4"]
    assert [fault.cause[:36] for fault in data.faults] == [
        "line 3: a.mp4 matches several videos",
        "line 4: x/b.mp4, y/b.mp4 seem to be ",
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "video,label,from,to\na,x,0.13,0.27\na,x,0.48,1.02\n", "If 0.13 means 0:13"),
        ("t.csv", "video,label,from,to\na,x,58:10.5,59:00.0\na,x,01:02.5,01:09.0\n", "line 3: .*lost their hours"),
        ("t.csv", "video,label,from,to\na,x,00:00:01:10,00:00:02:00\n", "line 2: .*is a timecode.*--frame-rate"),
        ("t.csv", "video,label,start_frame,duration\na,x,100,50\n", "unknown column 'start_frame'"),
        ("t.csv", 'video,label,from,to,note\na,x,1,2,"odd\na,y,3,4,\n', "is a quotation mark missing"),
        ("t.csv", "video,file,label\na,b,x\n", "its path may be in 'video' or 'file'"),
        ("t.csv", "weight,age\n1.5,3\n", "is a table of 'weight', 'age'"),
        ("t.json", '{"images": []}', "is JSON with the keys 'images', but not"),
        ("t.json", '{"database":\n {', "at line 2, column 3"),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("t.json", json.dumps({"database": {"a": {"annotations": [{"segment": [1]}]}}}), "ActivityNet file that"),
        ("t.eaf", "<ANNOTATION_DOCUMENT>\n<TIER></ANNOTATION_DOCUMENT>", "mismatched tag: line 2"),
        ("t.eaf", '<!DOCTYPE a [<!ENTITY b "c">]><ANNOTATION_DOCUMENT>&b;</ANNOTATION_DOCUMENT>', "entities"),
        ("t.xml", "<annotations/>", "is XML of the kind <annotations>"),
    ],
)
def test_bad_files_say_what_they_are(convert, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        convert(name, text)


def test_brief_bouts_are_not_taken_for_minutes(convert):
    rows = [("a.mp4", "flick", f"{start}.00", f"{start}.40") for start in range(3, 60, 3)]
    assert convert("t.csv", table("path,label,start,end", rows))[0][2:] == (3, 3.4)


def test_every_fifth_frame(convert):
    text = "frame,label\n0,walk\n5,walk\n10,sit\n15,sit\n"
    assert convert("a.csv", text, frame_rate=10) == [("a", "walk", 0, 1), ("a", "sit", 1, 2)]


def test_workbooks_that_cannot_be_used(convert, tmp_path):
    book = openpyxl.Workbook()
    for row in (["video", "label", "from", "to"], ["a", "x", datetime.time(0, 13), datetime.time(0, 20)]):
        book.active.append(row)
    book.save(tmp_path / "minutes.xlsx")
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("xl/worksheets/sheet1.xml", bytes(101_000_000))
    causes = {"minutes": "takes 0:13 for 13 minutes", "far": "reaches column 16,384", "big": "unpacks past the limit"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            convert(f"{name}.xlsx", None)
    row = '<table:table-row table:number-rows-repeated="1000000">'
    cell = '<table:table-cell table:number-columns-repeated="90" office:value="1"/>'
    with zipfile.ZipFile(tmp_path / "repeats.ods", "w") as file:
        file.writestr("content.xml", row + cell)
    with pytest.raises(InputError, match="reaches column 90 and row 1,000,000"):
        convert("repeats.ods", None)


@pytest.mark.parametrize("name", ["out.csv", "out.eaf", "out.boris"])
def test_a_file_that_was_corrected_is_not_overwritten(name, tmp_path):
    (tmp_path / "in.csv").write_text("path,label,start,end\na.mp4,walk,1,2\n")
    for _ in range(2):
        (written,) = kinetrace.convert(tmp_path / "in.csv", tmp_path / name)
    written.write_bytes(corrected := written.read_bytes().replace(b"walk", b"rear"))
    with pytest.raises(KinetraceError, match="will not be overwritten"):
        kinetrace.convert(tmp_path / "in.csv", written)
    assert written.read_bytes() == corrected
