import shutil

import cv2
import pytest

import kinetrace
from support import moving_square, rgb_frames, write_table, write_video

COPIES = {
    "smaller and re-encoded": lambda frames: ([cv2.resize(f, (128, 96)) for f in frames], {"codec": "mpeg4"}),
    "trimmed": lambda frames: (frames[6:], {}),
    "mirrored and darker": lambda frames: ([(0.8 * f[:, ::-1]).astype("u1") for f in frames], {}),
    "at another rate": lambda frames: ([frames[n * 25 // 60] for n in range(86)], {"fps": 60}),
}


@pytest.mark.parametrize("change", COPIES)
def test_a_near_duplicate_is_named_unless_it_shares_the_group(clips, tmp_path, change):
    videos = sorted(clips.glob("*/person[01]*"))
    frames, options = COPIES[change](rgb_frames(videos[0]))
    copy = write_video(tmp_path / "copy.mkv", frames, **options)
    for group, problems in (("other", 1), (videos[0].name, 0)):
        rows = [*((video, video.parent.name, video.name) for video in videos), (copy, "jump", group)]
        facts = kinetrace.info(write_table(tmp_path / "t.csv", "path,label,group", rows), jobs=1)
        assert facts["near_duplicates"] == [[str(videos[0]), str(copy)]]
        assert sum("same footage" in problem for problem in facts["problems"]) == problems


def test_other_events_in_one_scene_are_no_duplicates_but_copies_are(tmp_path):
    for number, (step, start) in enumerate(
        [((2, 0), (15, 40)), ((1, 1), (15, 10)), ((2, 0), (15, 70)), ((0, 0), (9, 9))]
    ):
        write_video(
            tmp_path / f"{'ab'[number % 2]}/{number}.mp4", moving_square(30 + 5 * number, step=step, start=start)
        )
    shutil.copy(tmp_path / "a/0.mp4", tmp_path / "b/copy.mp4")
    facts = kinetrace.info(tmp_path, jobs=1)
    assert (facts["near_duplicates"], len(facts["duplicates"])) == ([], 1)
    assert facts["problems"][2:] == [
        f"{tmp_path}/a/0.mp4 and {tmp_path}/b/copy.mp4 are identical, but have different labels"
    ]
    assert facts["clip_seconds"] == {"shortest": 1.2, "median": 1.4, "longest": 1.8}
