import numpy as np
import pytest

import kinetrace
from kinetrace.model.size_choice import keeps_motion
from support import moving_square, write_video


def squares(folder, large=(130, 3.0), small=(130, 3.0)):
    """Two classes, each with a side and a speed."""
    for name, (side, speed), axis in (("across", large, 0), ("down", small, 1)):
        for n in range(3):
            frames = moving_square(
                26, step=np.roll([speed, 0], axis), side=side, size=(320, 240), start=(10 + 9 * n, 5 + n)
            )
            write_video(folder / name / f"{n}.mp4", frames)
    return folder


def size_for(clips, method=None, **options):
    return kinetrace.train(clips, method, timelines=False, camera="fixed", **options).recipe.analysis.video.size


def test_a_large_subject_is_analysed_small_unless_the_user_or_the_method_says_otherwise(tmp_path):
    clips = squares(tmp_path / "clips")
    assert [size_for(clips), size_for(clips, size=200), size_for(clips, "bow")] == [160, 200, 240]


def test_one_class_of_slight_motion_keeps_the_size(tmp_path):
    assert size_for(squares(tmp_path / "clips", small=(130, 0.45))) == 240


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
