"""Timelines of several videos at once."""

import csv
import json
from pathlib import Path

import pytest

import kinetrace
from support import write_recording, write_table


@pytest.fixture
def study(tmp_path):
    scripts = {"a": [("jump", 3), (None, 2)], "=b": [(None, 2), ("wave", 3)]}
    rows = [row for name, script in scripts.items() for row in write_recording(tmp_path / f"study/{name}.mp4", script)]
    (tmp_path / "study/broken.mp4").write_bytes(b"no video")
    return rows


def test_each_is_as_it_is_alone_and_a_bad_one_is_passed_over(model, study, tmp_path):
    found = {Path(each.path).stem: each for each in kinetrace.timeline_many(model, tmp_path / "study")}
    assert isinstance(found.pop("broken"), kinetrace.InputError)
    assert len(found) == 2
    for each in found.values():
        assert each.intervals == kinetrace.timeline(model, each.path).intervals != []


def test_the_commands_outputs_name_the_videos(run, model_file, study, tmp_path):
    for _ in range(2):  # an earlier output may be replaced
        status, out, err = run("timeline", model_file, "study", "--json", "--csv", "study/o.csv", "--summary", "o.json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert (status, "broken.mp4" in err) == (1, True)
    assert {(Path(each["path"]).stem, each["label"]) for each in lines} >= {("a", "jump"), ("=b", "wave")}
    with (tmp_path / "study/o.csv").open() as file:
        assert {row["path"] for row in csv.DictReader(file)} == {"a.mp4", "./=b.mp4"}
    assert len(kinetrace.read_dataset(tmp_path / "study/o.csv").clips) == len(lines)
    assert len((tmp_path / "o.json").read_text().splitlines()) == 2
    assert "--vtt is for one video, and there are 3" in run("timeline", model_file, "study", "--vtt", "o.vtt")[2]


def test_a_table_of_truth_must_say_which_video_it_means(model, study, tmp_path, caplog):
    videos, table = [row[0] for row in study], write_table(tmp_path / "t.csv", "path,label,start,end", study[:1])
    measured, other = kinetrace.timeline_many(model, videos, truth=table)
    assert (measured.agreement.frame_accuracy > 0.7, other.agreement) == (True, None)
    assert "has no row for these" in caplog.text
    write_table(table, "label,start,end", [study[0][1:]])
    with pytest.raises(kinetrace.InputError, match="path"):
        list(kinetrace.timeline_many(model, videos, truth=table))
