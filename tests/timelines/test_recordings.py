"""Training from segments of long recordings, and timelines of new ones."""

import csv
import json

import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.evaluation import cross_validation
from support import CLASSES, SMALL, rgb_frames, write_recording, write_table, write_video

HEADER = "path,label,start,end"
SCRIPT = [("jump", 2), (None, 3), ("wave", 2), ("kick", 3), ("squat", 2)]  # the kick is not labelled


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return [write_recording(folder / f"{seed}.mp4", SCRIPT * 2, seed=seed) for seed in range(4)]


@pytest.fixture(scope="module")
def trained(rows):
    table = write_table(rows[0][0][0].with_name("t.csv"), HEADER, [row for each in rows[:3] for row in each])
    return kinetrace.train(table, config=SMALL, jobs=1)


@pytest.fixture
def trainings(monkeypatch):
    seen, fit = [], cross_validation.fit
    monkeypatch.setattr(cross_validation, "fit", lambda data, *a, **k: seen.append(data.clips) or fit(data, *a, **k))
    return seen


def test_each_recording_is_analysed_once_and_left_out_in_turn(rows, tmp_path, trainings):
    table = write_table(tmp_path / "t.csv", HEADER, rows[0] + rows[1] + rows[2])
    result = kinetrace.evaluate(table, config=SMALL, cache=tmp_path / "cache", jobs=1)
    assert len(list(tmp_path.rglob("*.features"))) == 3
    assert [len({clip.path for clip in clips}) for clips in trainings] == [2, 2, 2]
    assert (result.classes, result.grouped, result.accuracy > 0.8) == (["background", *CLASSES], True, True)
    assert kinetrace.evaluate(table, config=SMALL, background=False, jobs=1).clips == 18


def test_recordings_that_outgrow_the_cache_give_the_same_model(rows, tmp_path):
    table = write_table(tmp_path / "t.csv", HEADER, rows[0] + rows[1])
    roomy = kinetrace.train(table, config=SMALL, jobs=1)
    starved = kinetrace.train(table, config=SMALL, cache=tmp_path / "cache", cache_limit_gb=0, jobs=1)
    np.testing.assert_equal(starved.head.arrays(), roomy.head.arrays())


def test_one_recording_is_tested_in_blocks_with_a_gap(rows, tmp_path, trainings):
    result = kinetrace.evaluate(write_table(tmp_path / "t.csv", HEADER, rows[0]), config=SMALL, jobs=1)
    assert (len(result.folds), result.grouped) == (5, False)
    for fold, training in zip(result.folds, trainings, strict=True):
        tested = np.array([trial.clip.span for trial in result.trials if trial.fold == fold.name])
        assert all(end <= tested.min() - 2 or start >= tested.max() + 2 for start, end in (c.span for c in training))


def test_one_class_against_background(rows, tmp_path):
    table = write_table(tmp_path / "t.csv", HEADER, [row for row in rows[0] if row[1] == "wave"])
    assert kinetrace.train(table, config=SMALL, jobs=1).classes == ("background", "wave")
    with pytest.raises(InputError, match="only one class"):
        kinetrace.train(table, config=SMALL, background=False, jobs=1)


def test_a_split_within_a_recording(rows, tmp_path):
    split = [(*row, "test" if row[2] >= 17 else "train") for each in rows[:3] for row in each]
    split.append((rows[0][0][0], "jump", 9, 12, "test"))  # over a training row
    table = write_table(tmp_path / "t.csv", f"{HEADER},split", split)
    kinetrace.train(table, config=SMALL, jobs=1).save(tmp_path / "model")
    model = kinetrace.load(tmp_path / "model")
    assert (model.multi_label, max(end for _, _, end in model.footage) <= 15) == (False, True)
    result = kinetrace.evaluate(table, model=tmp_path / "model", jobs=1)
    assert (result.failed, sum(trial.clip.labels != ("background",) for trial in result.trials)) == ([], 7)


def test_a_bad_row_costs_only_itself(run, rows, tmp_path):
    table = write_table(tmp_path / "t.csv", HEADER, [*rows[0], (rows[0][0][0], "wave", "1:00", "1:05")])
    for command in (["train", table, "-o", "m", "--config", "small.toml"], ["info", table]):
        status, _, err = run(*command)
        assert status == 1
        assert "t.csv: line 8: the segment of 0.mp4 from 60 to 65 s lies past the video's end" in err


def test_a_timeline_leaves_idleness_and_other_motion_unlabelled(trained, rows, tmp_path):
    truth = write_table(tmp_path / "t.csv", HEADER, rows[0] + rows[3])
    found = kinetrace.timeline(trained, rows[3][0][0], truth=truth, jobs=1)
    assert [each.label for each in found.intervals] == ["jump", "wave", "squat"] * 2
    assert found.totals["wave"].count == 2
    assert found.totals["wave"].first_onset == pytest.approx(5, abs=0.6)
    assert min(found.agreement.labelled_frame_accuracy, found.agreement.unlabelled_frame_accuracy) > 0.75


def test_times_are_the_videos_own_at_a_variable_rate(trained, rows, tmp_path):
    frames = rgb_frames(rows[3][0][0])[:175]
    kept = [n for n in range(175) if not 55 < n < 85 and (n < 125 or n % 3)]
    times = [n / 25 + 60 * (n >= 85) for n in kept]  # the recorder slept for a minute, and then dropped frames
    video = write_video(tmp_path / "a.mkv", [frames[n] for n in kept], times=times)
    jump, wave = kinetrace.timeline(trained, video, step="5f", min_score=0.3, jobs=1).intervals
    assert jump.end < 3
    assert (wave.label, wave.start, wave.end) == ("wave", pytest.approx(65, abs=0.7), pytest.approx(67, abs=0.5))


def test_the_commands_outputs_keep_names_as_text(run, rows, tmp_path):
    name = "=$\\bad{$ <b>--> 波"
    named = [(path, name if label == "jump" else label, *span) for path, label, *span in rows[0] + rows[1]]
    run("train", write_table(tmp_path / "t.csv", HEADER, named), "-o", "m", "--config", "small.toml")
    files = ["--csv", "o.csv", "--vtt", "o.vtt", "--plot", "o.svg", "--summary", "o.json"]
    status, out, err = run("timeline", "m", rows[0][0][0], "--json", "--truth", "t.csv", *files)
    first = json.loads(out.splitlines()[0])
    assert (status, list(first), first["label"]) == (0, ["start", "end", "label", "score", "path", "box"], name)
    assert "Frame accuracy" in err
    assert list(csv.reader((tmp_path / "o.csv").read_text("utf-8-sig").splitlines()))[1][2] == f"'{name}"
    cue = (tmp_path / "o.vtt").read_text("utf-8").split("\n\n")[1].splitlines()
    assert cue == [f"00:00:00.000 --> 00:00:{first['end']:06.3f}", "=$\\bad{$ &lt;b&gt;--&gt; 波"]
    assert "=$\\bad{$ &lt;b&gt;--&gt; 波" in (tmp_path / "o.svg").read_text("utf-8")
    assert json.loads((tmp_path / "o.json").read_text())["classes"][name]["count"] == 2
    assert "t.csv: is a table of labels" in run("timeline", "m", rows[0][0][0], "--csv", "t.csv")[2]


@pytest.mark.parametrize(
    ("given", "message"), [({"window": "2 min"}, "must be seconds"), ({"step": 0}, "step must be")]
)
def test_bad_windows(trained, rows, given, message):
    with pytest.raises(KinetraceError, match=message):
        kinetrace.timeline(trained, rows[0][0][0], **given)


def test_the_truth_of_a_namesake_is_not_used(trained, rows, tmp_path):
    (video := tmp_path / "0.mp4").symlink_to(rows[3][0][0])
    with pytest.raises(InputError, match="has no row for"):
        kinetrace.timeline(trained, video, truth=write_table(tmp_path / "t.csv", HEADER, rows[0]))
