import numpy as np
import pytest

import kinetrace
from kinetrace.features.footage import TEST_MARGIN_SECONDS
from kinetrace.model.size_choice import _stretches, keeps_motion
from kinetrace.video.probing import probe
from support import moving_square, write_video


def squares(folder, large=(130, 3.0), small=(130, 3.0), rest=150):
    """Two classes, each with a side and a speed, and then at rest for some frames."""
    for name, (side, speed), axis in (("across", large, 0), ("down", small, 1)):
        for n in range(3):
            frames = moving_square(
                26, step=np.roll([speed, 0], axis), side=side, size=(320, 240), start=(10 + 9 * n, 5 + n)
            )
            write_video(folder / name / f"{n}.mp4", frames + frames[-1:] * rest)
    return folder


def size_for(clips, method=None, **options):
    return kinetrace.train(clips, method, timelines=False, camera="fixed", **options).recipe.analysis.video.size


def test_a_large_subject_is_analysed_small_unless_the_user_or_the_method_says_otherwise(tmp_path):
    clips = squares(tmp_path / "clips")
    assert [size_for(clips), size_for(clips, size=200), size_for(clips, "bow")] == [160, 200, 240]


def test_one_class_of_slight_motion_keeps_the_size(tmp_path):
    assert size_for(squares(tmp_path / "clips", small=(130, 0.45))) == 240


def test_brief_clips_need_all_their_trajectories(tmp_path):
    assert size_for(squares(tmp_path / "clips", rest=0)) == 240


def test_a_brief_bout_is_not_followed_to_where_a_test_may_begin(tmp_path):
    video = write_video(tmp_path / "slow.mp4", moving_square(40), fps=5)
    (tmp_path / "t.csv").write_text("path,label,start,end\nslow.mp4,wave,1,2\n")
    ((stretch,),) = _stretches(kinetrace.read_dataset(tmp_path / "t.csv"), [probe(video)], 5)
    assert (stretch.start, stretch.end) == (1, 2 + TEST_MARGIN_SECONDS)


@pytest.mark.parametrize(
    ("classes", "kept"),
    [
        ([[100, 50], [1, 0]], True),  # a class at rest has nothing to lose
        ([[1000, 500], [40, 5]], False),
        ([[16, 8], [20, 10]], False),  # too little would be left
        ([[0, 0]], False),
    ],
)
def test_what_counts_as_kept(classes, kept):
    assert keeps_motion([np.array([each]) for each in classes], 0.5) == kept
