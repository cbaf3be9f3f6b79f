"""States, brief events and partly scored recordings, on a synthetic animal before a fixed camera."""

import json

import numpy as np
import pytest

import kinetrace
from animal import FPS, random_script, write_animal
from kinetrace.evaluation import saved_folds
from kinetrace.model.recipe import Recipe
from support import write_table

HEADER = "path,label,start,end"
LENGTHS = {"run": (1, 3), "freeze": (2, 6), "shake": (0.4, 0.4)}
QUICK = {"size": 72, "config": {"fisher": {"gaussians": 16}, "bow": {"words": 50}}, "jobs": 1}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("animal")
    return [write_animal(folder / f"{n}.mp4", random_script(70, LENGTHS, seed=n), seed=n) for n in range(3)]


@pytest.fixture(scope="module")
def trained(rows):
    return kinetrace.train(write_table(rows[0][0][0].with_name("t.csv"), HEADER, rows[0] + rows[1]), **QUICK)


@pytest.fixture(scope="module")
def shakes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shakes")
    script = [(None, 3.3), ("shake", 0.4), (None, 2.1), ("shake", 0.4)]
    return [write_animal(folder / f"{n}.mp4", [*script * count, (None, 2)], seed=n) for n, count in enumerate((10, 3))]


def measured(model, rows, folder, **options):
    return kinetrace.timeline(
        model, rows[0][0], truth=write_table(folder / "truth.csv", HEADER, rows), jobs=1, **options
    )


def events(found):
    return {name: (each.found, each.missed, each.false_alarms) for name, each in found.agreement.per_class.items()}


def test_states_and_brief_events_are_found_side_by_side(trained, rows, tmp_path):
    found = measured(trained, rows[2], tmp_path)
    assert trained.choices["camera"] == "fixed"  # or the ambling would be taken for the camera's
    assert events(found) == {name: (sum(row[1] == name for row in rows[2]), 0, 0) for name in LENGTHS}
    assert found.agreement.frame_accuracy > 0.9


def test_a_saved_model_gives_the_same_timeline(trained, rows, tmp_path):
    trained.save(tmp_path / "model")
    saved, fresh = (kinetrace.timeline(each, rows[2][0][0], jobs=2) for each in (tmp_path / "model", trained))
    np.testing.assert_array_equal(saved.scores, fresh.scores)
    np.testing.assert_allclose(saved.scores.sum(axis=1), 1)
    assert kinetrace.info(tmp_path / "model")["training_seconds"] == trained.training_seconds


def test_a_pause_parts_bouts_and_a_long_one_stays_whole(trained, tmp_path):
    script = [(None, 2), ("run", 2), (None, 1.5), ("run", 2), (None, 2), ("freeze", 40), (None, 1), ("freeze", 3)]
    found = measured(trained, write_animal(tmp_path / "a.mp4", script, seed=9), tmp_path)
    assert [each.label for each in found.intervals] == ["run", "run", "freeze", "freeze"]
    assert measured(trained, [(tmp_path / "a.mp4", "run", 2, 7.5)], tmp_path, min_gap=2).totals["run"].count == 1


def test_a_table_that_stops_half_way_is_not_taken_to_say_that_nothing_more_happened(shakes, tmp_path, caplog):
    model = kinetrace.train(write_table(tmp_path / "t.csv", HEADER, shakes[0][:10]), **QUICK)
    assert "are not learned as background: 0.mp4 from 0:00:32 to 0:01:04" in caplog.text
    assert model.training_seconds == pytest.approx({"shake": 4, "background": 28}, abs=0.3)
    found = measured(model, shakes[1], tmp_path)
    assert events(found) == {"shake": (6, 0, 0)}
    assert found.totals["shake"].seconds == pytest.approx(2.4, abs=0.9)


def test_a_table_can_say_what_was_scored(run, shakes, tmp_path):
    video = shakes[0][0][0]
    scored = [*shakes[0][:6], *shakes[0][14:], (video, "(Scored)", 0, 20), (video, "(scored)", 43.6, "1:30")]
    status, out, err = run("train", write_table(tmp_path / "t.csv", HEADER, scored), "-o", "m", "--size", 72)
    assert (status, out.split()[-4:], "background" in err) == (0, ["shake", "4.8", "background", "35.2"], False)
    found = measured(tmp_path / "m", scored, tmp_path)
    assert (events(found), found.agreement.seconds, found.totals["shake"].count) == ({"shake": (12, 0, 0)}, 40, 20)


def test_point_events(shakes, tmp_path):
    points = [[(path, name, start + 0.2, start + 0.2) for path, name, start, _ in each] for each in shakes]
    model = kinetrace.train(write_table(tmp_path / "t.csv", HEADER, points[0]), **QUICK)
    found = measured(model, points[1], tmp_path)
    middles = [(each.start + each.end) / 2 for each in found.intervals]
    assert middles == pytest.approx([row[2] for row in points[1]], abs=0.25)


def test_a_row_for_each_frame_gives_the_same_model(shakes, tmp_path):
    frames = [
        (path, name, n) for path, name, start, end in shakes[1] for n in range(round(start * FPS), round(end * FPS))
    ]
    video, labelled = shakes[1][0][0], {number for *_, number in frames}
    idle = [(video, ("", "Background")[n % 2], n) for n in range(kinetrace.info(video)["frames"]) if n not in labelled]
    tables = [
        write_table(tmp_path / "plain.csv", HEADER, shakes[1]),
        write_table(tmp_path / "times.csv", HEADER, [(*row, n / FPS, (n + 1) / FPS) for *row, n in frames]),
        write_table(tmp_path / "frames.csv", "path,label,Frame", frames),
        write_table(tmp_path / "every.csv", "path,label,frame", frames + idle),
    ]
    plain, *others = (kinetrace.train(table, **QUICK) for table in tables)
    for other, table in zip(others, tables[1:], strict=True):
        np.testing.assert_allclose(other.timeline_head.weights, plain.timeline_head.weights, atol=1e-4)
        assert events(kinetrace.timeline(plain, video, truth=table, jobs=1)) == {"shake": (6, 0, 0)}


def test_classes_that_overlap_get_a_chain_each(rows, tmp_path):
    def doubled(own):
        return [
            (path, label, *span) for path, name, *span in own for label in {name, "busy" if name != "freeze" else name}
        ]

    model = kinetrace.train(write_table(tmp_path / "t.csv", HEADER, doubled(rows[0] + rows[1])), **QUICK)
    found = measured(model, doubled(rows[2]), tmp_path)
    assert (model.multi_label, len(model.timeline_head.chains)) == (True, 4)
    assert min(each.f1 for each in found.agreement.per_class.values()) > 0.6
    assert found.agreement.frame_accuracy > 0.85


def test_evaluate_gives_what_train_and_timeline_do(trained, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_folds, "WORTH_SAVING_SECONDS", 0)
    table = write_table(tmp_path / "t.csv", HEADER, rows[0] + rows[1] + rows[2])
    figures = kinetrace.evaluate(table, **QUICK).timeline
    alone, (_, last) = measured(trained, rows[2], tmp_path), figures.recordings[2]
    assert (last.intervals, last.agreement) == (alone.intervals, alone.agreement)
    assert figures.frames == sum(kinetrace.info(each[0][0])["frames"] for each in rows)
    assert figures.frame_accuracy_interval[0] <= figures.frame_accuracy <= figures.frame_accuracy_interval[1]
    shake = json.loads(json.dumps(figures.to_dict()))["per_class"]["shake"]
    assert shake["found"] + shake["missed"] == sum(row[1] == "shake" for each in rows for row in each)
    assert shake["false_alarms_per_hour_interval"][1] > shake["false_alarms_per_hour"]
    assert kinetrace.evaluate(table, **QUICK).timeline.to_dict() == figures.to_dict()  # two folds are resumed
    tested = kinetrace.evaluate(write_table(table, HEADER, rows[2]), model=trained, jobs=1).timeline
    assert tested.recordings[0][1].agreement == alone.agreement


def test_limits_on_the_command_line(run, trained, rows, tmp_path):
    trained.save(tmp_path / "m")
    status, out, _ = run("timeline", "m", rows[2][0][0], "--json", "--min-bout", "0,9", "--min-bout", "Freeze=60s")
    assert (status, {json.loads(line)["label"] for line in out.splitlines()}) == (0, {"run"})
    assert "--min-score takes a number, or a class" in run("timeline", "m", rows[2][0][0], "--min-score", "run")[2]
    assert "did you mean 'run'" in run("timeline", "m", rows[2][0][0], "--min-score", "runs=0.7")[2]


@pytest.mark.slow
def test_real_recordings(real_data):
    figures = kinetrace.evaluate(real_data / "falls/labels.csv").timeline
    assert (figures.frame_accuracy >= 0.6, figures.mean_f1 >= 0.48, figures.segment_f1["0.5"] >= 0.5) == (True,) * 3


def test_a_bad_scored_row_does_not_make_everything_scored(trained, rows, tmp_path):
    beyond = (rows[2][0][0], "(scored)", 500, 600)
    assert measured(trained, [beyond, rows[2][0]], tmp_path).agreement.seconds == pytest.approx(
        rows[2][0][3] - rows[2][0][2]
    )
    with pytest.raises(kinetrace.InputError, match="none of its rows for this video can be used"):
        measured(trained, [beyond], tmp_path)


def test_a_class_with_one_bout_does_not_stop_training(shakes, tmp_path, caplog):
    table = write_table(tmp_path / "t.csv", HEADER, [*shakes[1][1:], (shakes[1][0][0], "odd", *shakes[1][0][2:])])
    assert kinetrace.train(table, **QUICK).actions == ("odd", "shake")
    assert "there is only one bout of odd" in caplog.text


def test_the_settings_of_a_report_leave_the_camera_to_training():
    assert "camera" not in Recipe.from_table({}).toml()
    assert 'camera = "moving"' in Recipe.from_table({"tracker": {"camera": "moving"}}).toml()
