import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import InputError, KinetraceError
from kinetrace.data.clips import class_named
from kinetrace.data.reading import read_dataset
from kinetrace.execution.overwriting import stamp

CLEAN = "path,label,group,fold\nv/a.mp4,Wave,ann,1\nv/b é.mp4,Wave,bo,2\nv/c.mp4,007,bo,2\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "v").mkdir()
    for name in ("a", "b é", "c"):
        (tmp_path / "v" / f"{name}.mp4").touch()

    def read(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_dataset(tmp_path / "labels.csv", **options)

    return read


def test_a_clean_table(read, tmp_path):
    clip = read(CLEAN).clips[2]
    assert (clip.path, clip.labels, clip.group, clip.fold) == (tmp_path / "v/c.mp4", ("007",), "bo", "2")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("path,label", '"Path", LABEL '),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "My study, part 2\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";").replace(";2", ";2,0"),
        CLEAN.replace("Wave,bo,2", "wave ,Bo,2.0").replace("007,bo", "007,Bo").replace("Bo", "bo", 1),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN + CLEAN,
        CLEAN.replace("fold", "fold,gender,time,duration,first,last,type"),
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("film,what\na.mp4,x\n", "no header row with the columns 'path' and 'label'"),
        ("path,label\n", "lists no videos"),
        ("path,label\na.mp4,x\nb.mp4\n", "line 3 has no label"),
        ("path,label\na,b.mp4,x\n", "line 2 has more cells than the header"),
        ('path,label\na.mp4,"x\nb.mp4,y\nc.mp4,y\n', "quotation mark"),
        ("path,label,fold\na.mp4,x,1\nb.mp4,x,\n", "line 3 has no fold"),
        ("path,label,group\na.mp4,x,ann\nb.mp4,x,\n", "line 3 has no group"),
        ("path,label,split\na.mp4,x,val\n", "line 2: split must be 'train' or 'test', not 'val'"),
        ("path,label,groups\na.mp4,x,1\n", "did you mean 'group'"),
        ("path,label,label\na.mp4,x,y\n", "two columns named 'label'"),
        ("path,label,fold\na.mp4,x,1\n./a.mp4,y,2\n", "line 3: ./a.mp4 is listed above with another fold"),
        ("path,label,start,end\na.mp4,x,,1\n", "line 2 has no start"),
        ("path,label,start\na.mp4,x,1\n", "line 2 has no end"),
        ("path,label,xmin,xmax\na.mp4,x,1,2\n", "unknown column 'xmin'.*--column start=NAME"),
        ("path,label,Time\na.mp4,x,1\na.mp4,y,5\n", "unknown column 'time'"),
        ("path;label;start;end\na.mp4;x;990;1.020\n", "could be about 1 seconds or 1020"),
        ("path,label,start,end\na.mp4,x,-1,2\n", "line 2: the start '-1' is not a time"),
        ("path,label,start,end\na.mp4,x,1:75,2\n", "line 2: the start '1:75' is not a time"),
        ("path,label,start,end\na.mp4,x,12:01:02 AM,2\n", "is not a time"),
        ('path,label,start,end\na.mp4,x,1,"1,234"\n', "could be about 1 seconds or 1234"),
        ("path;label;start;end\na.mp4;x;1,5;1.234\n", "could be about 1 seconds or 1234"),
    ],
)
def test_bad_tables_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"labels.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    "times",
    [
        "62.5;3723.25",
        "62,5;3723,25",
        "1:02.5;1:02:03.25",
        "00:01:02,500;62:03,250",
        "62.5 s;3,723.25",
        "62,500;3.723,25",
        "6.25E+01;3 723.25",
    ],
)
@pytest.mark.parametrize("header", ["start;end", "Start (s);End time", "From;To", "onset;stopSeconds"])
def test_times_as_people_write_them(read, header, times):
    assert read(f"path;label;{header}\nv/a.mp4;x;{times}\n").clips[0].span == (62.5, 3723.25)


def test_encodings(read):
    assert read(CLEAN, "cp1252") == read(CLEAN, "utf-16") == read(CLEAN)
    with pytest.raises(InputError, match="save a table as UTF-8"):
        read("path,label\na.mp4,ходьба\nb.mp4,сон\n", "cp1251")


@given(st.text("abc=$\\{<>éñ波走хоαβ😀µ°–", min_size=1, max_size=9))
def test_utf_8_is_never_taken_for_another_encoding(read, label):
    assert read(f"path,label\na.mp4,{label}\n").classes == [label]


def test_a_models_results_in_a_folder_are_no_labels(read, tmp_path):
    (tmp_path / "bouts.csv").write_bytes(b"start,end,label,score,path,box\r\n1.0,2.5,Wave,0.9,v/a.mp4,0 0 9 9\r\n")
    stamp(tmp_path / "bouts.csv")
    assert read(CLEAN).clips == read_dataset(tmp_path).clips


def test_a_frame_of_each_clip_is_only_a_note(read):
    assert not read("path,label,frame\na.mp4,x,120\nb.mp4,y,45\n").segmented


def test_a_time_and_a_duration_are_a_bout(read):
    assert [clip.span for clip in read("path,label,Time,Duration\na.mp4,x,1,2\na.mp4,y,5,2\n").clips] == [
        (1, 3),
        (5, 7),
    ]


def test_rows_that_share_a_path_are_one_clip(read):
    data = read(CLEAN + "v/a.mp4,talk,ann,1\n")
    assert data.multi_label
    assert [clip.labels for clip in data.clips] == [("Wave", "talk"), ("Wave",), ("007",)]


def test_a_folder_of_classes(tmp_path, caplog):
    names = "run/p10_a.MP4 run/p2_a.mp4 run/._p2_a.mp4 run/Thumbs.db run/1.jpg run/2.jpg sit/day/p2_b.avi loose.mp4"
    for name in [*names.split(), "run/p4.xyz", "sit/p3_c/1.png", "sit/p3_c/2.png", "notes/a.doc", ".git/a.mp4"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sit" / "loop").symlink_to(tmp_path / "sit")
    data = read_dataset(tmp_path, group_by=r"p(\d+)_")
    assert [(clip.path.name, *clip.labels, clip.group) for clip in data.clips] == [
        ("p2_a.mp4", "run", "2"),
        ("p10_a.MP4", "run", "10"),
        ("p2_b.avi", "sit", "2"),
        ("p3_c", "sit", "3"),
    ]
    assert "loose.mp4: lies in no class folder" in caplog.text
    assert "passed over: p4.xyz" in caplog.text
    assert "notes: holds no videos" in caplog.text
    with pytest.raises(InputError, match="does not match the grouping pattern"):
        read_dataset(tmp_path, group_by="subject")
    with pytest.raises(KinetraceError, match="not a regular expression"):
        read_dataset(tmp_path, group_by="(")


def test_grouping_by_name_adds_to_a_tables_groups(read):
    clips = read("path,label,group\na1.mp4,x,ann\nb1.mp4,x,ann\nb2.mp4,y,bo\nc1.mp4,y,cy\n", group_by="^.").clips
    assert clips[0].group == clips[1].group == clips[2].group != clips[3].group


def test_a_whole_number_is_one_label_however_it_is_written(tmp_path):
    labels = ["01", "1", "1.0", "01", "1,00", "10", "1.5", "1.50", "2"]
    (table := tmp_path / "t.csv").write_text("path;label\n" + "".join(f"{n}.mp4;{x}\n" for n, x in enumerate(labels)))
    assert read_dataset(table).class_sizes == {"01": 5, "10": 1, "1.5": 1, "1.50": 1, "2": 1}
    assert [class_named(name, ["01", "2"]) for name in ("1.0", "02", "3")] == ["01", "2", None]
