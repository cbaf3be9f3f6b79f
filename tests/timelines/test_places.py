"""Where it happened: regions, movers and boxes."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.data import synthetic
from kinetrace.execution.runtime import Runtime
from kinetrace.features.track_table import tables_of_file
from kinetrace.sequences.grouping import MOST_GROUPS, groups_of
from kinetrace.sequences.movers import Movers
from kinetrace.video import reading
from kinetrace.video.regions import Box
from support import CLASSES, frames_of, rgb_frames, write_recording, write_table, write_video

LEFT, RIGHT = (0, 0, 160, 120), (160, 0, 160, 120)
HALVES = {"left": LEFT, "right": RIGHT}
OPTIONS = ["--region", "left=0,0,160,120", "--region", "=right = 160, 0, 160, 120"]
BOXED = "path,label,start,end,x,y,w,h"
SCRIPTS = ([("jump", 3), ("wave", 3), (None, 2), ("squat", 2)], [("wave", 2), (None, 2), ("squat", 4), ("jump", 2)])


def side_by_side(folder, seed):
    """The video, and its rows with their halves."""
    halves = [
        write_recording(folder / f"half{seed}{n}.mp4", script, seed=2 * seed + n) for n, script in enumerate(SCRIPTS)
    ]
    frames = zip(*(rgb_frames(rows[0][0]) for rows in halves), strict=True)
    video = write_video(folder / f"both{seed}.mp4", list(map(np.hstack, frames)))
    return video, [(video, *row[1:], *box) for rows, box in zip(halves, (LEFT, RIGHT), strict=True) for row in rows]


@pytest.fixture(scope="module")
def auto(clips):
    return kinetrace.train(clips, jobs=1)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return [side_by_side(tmp_path_factory.mktemp("pairs"), seed) for seed in range(3)]


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    """A model of a camera that stands still, and a way to film figures with it at any places."""
    folder = tmp_path_factory.mktemp("fixed")

    def film(name, figures, width, frames, seed):
        random = np.random.default_rng(seed)
        scenery, colours = synthetic._scenery(random, 2 * width, 240), random.integers(20, 236, (4, 3)).tolist()
        pictures = [scenery.copy() for _ in range(frames)]
        for action, x, first, stop in figures:
            for number, picture in enumerate(pictures):
                swing = (1 - np.cos(0.28 * np.clip(number, first, stop) + seed)) / 2
                synthetic._draw_figure(
                    picture, synthetic.ACTIONS[action](swing), np.array([2 * x, 205]), 30, 1, colours
                )
        return write_video(folder / name, [picture[::2, ::2] for picture in pictures])

    for seed in range(5):
        for action in CLASSES:
            film(f"clips/{action}/{seed}.mp4", [(action, 70 + 5 * seed, 0, 99)], 160, 50, seed)
        film(f"clips/together/{seed}.mp4", [("kick", 45, 0, 99), ("kick", 115, 0, 99)], 160, 50, seed)
    return kinetrace.train(folder / "clips", camera="fixed", jobs=1), film


def labels_of(timeline, side=None):
    return [b.label for b in timeline.intervals if b.end - b.start > 1 and side in (None, b.box.x + b.box.w / 2 > 160)]


def test_regions_are_as_if_filmed_alone(auto, pairs):
    video = pairs[0][0]
    for n, found in enumerate(kinetrace.timeline_many(auto, video, regions=HALVES)):
        alone = kinetrace.timeline(auto, video.with_name(f"half0{n}.mp4"))
        assert (found.region, found.area) == list(HALVES.items())[n]
        assert labels_of(found) == labels_of(alone) == [name for name, _ in SCRIPTS[n] if name]
        assert np.mean(found.scores.argmax(axis=1) == alone.scores.argmax(axis=1)) > 0.9
        assert all(Box(*found.area).shared_with(each.box) == each.box.w * each.box.h for each in found.intervals)
    assert kinetrace.timeline(auto, video, region=RIGHT).intervals == found.intervals


@pytest.mark.parametrize("threads", [1, 2])
def test_regions_share_one_decoding_and_get_what_each_would(auto, pairs, tmp_path, monkeypatch, threads):
    def records(analyses, cache):
        cache = Runtime.of(cache=tmp_path / cache).feature_cache
        found = tables_of_file(pairs[0][0], threads, analyses=analyses, cache=cache, boxes=None)
        return [(summary.fingerprint, b"".join(map(bytes, t.read(0, t.before[-1])))) for t, summary in found]

    decodings, pictures = [], reading.pictures
    monkeypatch.setattr(reading, "pictures", lambda *a, **k: decodings.append(1) or pictures(*a, **k))
    analyses = [auto.recipe.analysis.within(Box(*box)) for box in (LEFT, RIGHT, (90, 10, 100, 100))]
    together = records(analyses, "a")
    assert len(decodings) == 1
    assert together == [records([each], "b")[0] for each in analyses]


def test_predicting_regions(auto, run, tmp_path):
    frames = list(map(np.hstack, zip(frames_of("wave", 7), frames_of("jump", 8), strict=True)))
    assert [auto.predict(frames, region=box).label for box in (LEFT, RIGHT)] == ["wave", "jump"]
    assert kinetrace.explain(auto, write_video(tmp_path / "v.mp4", frames), region=RIGHT).points[..., 0].min() >= 159
    auto.save("m")
    for _ in range(2):
        status, out, _ = run("predict", "m", "v.mp4", *OPTIONS, "--json", "--csv", "p.csv")
    assert (status, [(e["region"], e["label"]) for e in map(json.loads, out.splitlines())]) == (
        0,
        [("left", "wave"), ("=right", "jump")],
    )
    assert [(c.labels, c.region) for c in kinetrace.read_dataset("p.csv").clips] == [
        (("wave",), LEFT),
        (("jump",), RIGHT),
    ]
    status, _, err = run("predict", "m", "v.mp4", *OPTIONS, "--region", "far=300,0,100,100")
    assert (status, err.count("v.mp4: the area 300,0,100,100 runs outside the 320×120 frame")) == (2, 1)


def test_every_output_tells_regions_apart_and_can_be_written_again(auto, pairs, run, tmp_path):
    (video, rows), files = (
        pairs[0],
        {"csv": "b.csv", "summary": "s.csv", "frames": "f.csv", "vtt": "v.vtt", "plot": "p.svg"},
    )
    files |= {"elan": "e.eaf", "boris": "o.boris", "draw": "d.mp4"}
    auto.save("m")
    asked = [f"--{option}={name}" for option, name in files.items()]
    for _ in range(2):
        status, out, err = run(
            "timeline", "m", video, *OPTIONS, *asked, "--json", "--truth", write_table(tmp_path / "t.csv", BOXED, rows)
        )
        assert status == 0
    assert ({json.loads(line)["region"] for line in out.splitlines()}, err.count("Frame accuracy")) == (
        {"left", "=right"},
        2,
    )
    totals = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert [(row["region"], row["label"]) for row in totals] == [(n, c) for n in ("left", "'=right") for c in CLASSES]
    assert all("=right" in (tmp_path / files[option]).read_text() for option in ("vtt", "plot", "elan", "boris"))
    kinetrace.convert("b.csv", "again.eaf")
    for name in ("b.csv", "f.csv", "e.eaf", "o.boris", "again.eaf"):
        assert {clip.region for clip in kinetrace.read_dataset(name).clips} == {LEFT, RIGHT}
    assert len(rgb_frames(tmp_path / "d.mp4")) == len(rgb_frames(video))


def test_rows_with_boxes_are_learned_and_measured_by_region(pairs, tmp_path, caplog):
    table = write_table(tmp_path / "t.csv", BOXED, [row for _, rows in pairs[:2] for row in rows])
    model, (video, rows) = kinetrace.train(table, jobs=1), pairs[2]
    assert (model.multi_label, model.from_regions, model.recipe.analysis.video.size) == (False, True, 120)
    swapped = [(*row[:4], 160 - row[4], *row[5:]) for row in rows]
    right, wrong = (
        [
            t.agreement.frame_accuracy
            for t in kinetrace.timeline_many(
                model, video, regions=HALVES, truth=write_table(tmp_path / "u.csv", BOXED, each)
            )
        ]
        for each in (rows, swapped)
    )
    assert (min(right) > 0.8, max(wrong) < 0.3) == (True, True)
    assert "learned from regions" not in caplog.text
    kinetrace.timeline(model, video)
    assert "learned from regions" in caplog.text
    model.save(tmp_path / "m")
    for region in (None, (10, 0, 150, 120)):
        assert kinetrace.timeline(tmp_path / "m", pairs[0][0], region=region, truth=table).agreement.trained_share > 0.9
    result = kinetrace.evaluate(table, jobs=1)
    assert (len(result.timeline.recordings), result.timeline.frame_accuracy > 0.7) == (4, True)
    assert kinetrace.info(table)["regions"] == 4
    with pytest.raises(InputError, match="take the place of a crop"):
        kinetrace.train(table, crop=LEFT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Path;Label;X;Y;Width;Height (px)\na.mp4;u;0;0;160,0;120\na.mp4;v;160;0;160;120", [LEFT, RIGHT]),
        ("path,label,start,end,x,y,w,h\na.mp4,u,1,2,-3,0,163,120\na.mp4,(scored),,,,,,", [LEFT, LEFT]),
        ("path,label,region,BX,BY,Width,Height\na.mp4,u,R,160,0,160,120\na.mp4,v,r,,,,", [RIGHT]),
        ("path,label,x,y,w,h\n" + "a.mp4,u,0,0,160,120\n" * 5 + "a.mp4,v,0,0,160,12", "line 2 and line 7 overlap"),
        ("path,label,width,height\na.mp4,u,320,120", [None]),
        ("path,label,start,end,x,y,w,h\na.mp4,u,1,2,0,0,90,90\na.mp4,v,3,4,20,9,90,80", [None, None]),
        ("path,label,x,y,w,h\na.mp4,u,0,0,160,120\na.mp4,v,,,,", "line 3 has no box, unlike other rows of a.mp4"),
        ("path,label,x,y,w,h\na.mp4,u,0,0,160,120\nb.mp4,v,0,0,,9", "line 3 has no w"),
        ("path,label,x,y,w,h\na.mp4,u,0.1,0.1,0.5,0.5", "give its size in pixels"),
        ('path,label,x,y,w,h\na.mp4,u,0,0,"1,280",720', "write pixels plainly"),
    ],
)
def test_boxes_as_people_type_them(tmp_path, text, expected):
    (tmp_path / "t.csv").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            kinetrace.read_dataset(tmp_path / "t.csv")
    else:
        assert [clip.region for clip in kinetrace.read_dataset(tmp_path / "t.csv").clips] == expected


@pytest.mark.parametrize("region", [(0, 0, 0, 9), (1, 2, 3), (-1, 0, 9, 9), (0.5, 0, 9, 9), "0,0,9,9", 5])
def test_a_region_that_is_none(auto, region):
    with pytest.raises(KinetraceError, match="the region"):
        auto.predict("a.mp4", region=region)


def test_one_mover_does_not_hide_another(fixed, tmp_path):
    model, film = fixed
    video = film("two.mp4", [("jump", 60, 0, 250), ("wave", 260, 75, 175)], 320, 250, 9)
    rows = [(video, "jump", 0, 10, *LEFT), (video, "wave", 3, 7, *RIGHT)]
    found = kinetrace.timeline(model, video, truth=write_table(tmp_path / "t.csv", BOXED, rows))
    assert ([b.label for b in found.intervals], labels_of(found, side=True)) == (["jump", "wave"], ["wave"])
    assert (found.agreement.frame_accuracy > 0.85, len({each.mover for each in found.intervals})) == (True, 2)
    assert all(each.box.w < 100 for each in found.intervals)
    assert "wave" not in labels_of(kinetrace.timeline(model, video, whole_frame=True))
    for delay in (4, 600):
        ends = [each for each in kinetrace.watch(model, video, delay=delay) if each.end]
        assert [(each.label, each.box.x > 160) for each in ends] == [("wave", True), ("jump", False)]


def test_two_who_interact_stay_one_and_a_lone_mover_is_the_whole_picture(fixed):
    model, film = fixed
    video = film("pair.mp4", [("kick", 125, 0, 99), ("kick", 195, 0, 99)], 320, 100, 9)
    found, whole = (kinetrace.timeline(model, video, whole_frame=each) for each in (False, True))
    assert [(each.label, each.box.w > 70) for each in found.intervals] == [("together", True)]
    np.testing.assert_array_equal(found.scores, whole.scores)


def test_a_mover_that_joins_another_is_not_left_behind_at_rest():
    def alive_after(*moments):
        movers = Movers(0.5)
        for boxes in moments:
            movers._follow(list(np.array(boxes, float).reshape(-1, 4)))
        return list(movers._alive)

    one, other, both = (0, 0, 0.3, 0.3), (0.4, 0, 0.7, 0.3), (0.1, 0, 0.6, 0.3)
    assert alive_after([one, other], [one]) == [0, 1]
    assert alive_after([one, other], [both]) == alive_after([one, other], *[[one]] * 15) == [0]
    assert alive_after([one, other], [other], *[[]] * 100) == [1]


def test_regions_of_videos_that_differ_in_size_get_a_note(auto, pairs, caplog):
    video = pairs[0][0]
    list(auto.predict_many([video, video.with_name("half00.mp4")], regions={"left": LEFT}))
    assert "half00.mp4: it is 160×120, but has the same regions as a video of 320×120" in caplog.text


def test_two_of_a_kind_are_two_bouts_and_their_time_counts_once(fixed):
    model, film = fixed
    found = kinetrace.timeline(model, film("same.mp4", [("jump", 50, 0, 99), ("jump", 270, 0, 99)], 320, 100, 9))
    assert (found.totals["jump"].count, found.totals["jump"].seconds) == (2, 4)


def test_the_drawing_has_a_box_around_each_mover(fixed, tmp_path):
    model, film = fixed
    found = kinetrace.timeline(model, film("one.mp4", [("jump", 250, 0, 50)], 320, 100, 9))
    kinetrace.draw_timeline(found, tmp_path / "a.mp4")
    kinetrace.draw_timeline(replace(found, intervals=[]), tmp_path / "b.mp4")
    drawn, plain = (np.array(rgb_frames(tmp_path / name), int) for name in ("a.mp4", "b.mp4"))
    changed = np.abs(drawn - plain).max(axis=(1, 3)) > 60
    assert (changed[25, : changed.shape[1] // 2].any(), changed[25].sum() > 50, changed[-1].any()) == (
        False,
        True,
        False,
    )
    with pytest.raises(InputError, match="is the video itself"):
        kinetrace.draw_timeline(found, found.path)


@given(st.integers(0, 99), st.integers(1, 30), st.floats(0.2, 2))
def test_groups_are_few_and_lie_where_the_motion_is(seed, count, breadth):
    random = np.random.default_rng(seed)
    bins = (random.integers(0, 300, (count, 1, 2)) + random.integers(0, 12, (count, 30, 2))).reshape(-1, 2)
    boxes = 64 * np.array(groups_of(bins, np.ones(len(bins)), breadth))
    assert 1 <= len(boxes) <= min(count, MOST_GROUPS)
    assert ((bins >= boxes[:, None, :2]) & (bins < boxes[:, None, 2:])).all(axis=2).any(axis=0).mean() > 0.8


def test_motion_that_fills_the_picture_is_one():
    bins = np.random.default_rng(0).integers(0, (170, 64), (3000, 2))
    assert len(groups_of(bins, np.ones(len(bins)), 0.5)) == 1


def test_other_names_for_a_box_and_one_outside_the_picture(pairs, tmp_path, caplog):
    table = write_table(tmp_path / "t.csv", "path,label,x1,y1,x2,y2", [(pairs[0][0], "u", 200, 0, 160, 120)])
    assert kinetrace.read_dataset(table).clips[0].region is None
    assert "the columns x1, y1, x2, y2 are not read" in caplog.text
    named = kinetrace.AnnotationFile(table, columns=dict(zip("xywh", ("x1", "y1", "x2", "y2"), strict=True)))
    assert "line 2: in both0.mp4, the area 200,0,160,120 runs outside" in kinetrace.info(named)["unreadable"][0]
