import numpy as np
import pytest

import kinetrace
from kinetrace.execution.cache import Cache
from kinetrace.features.people import PeopleSettings, find_people
from support import moving_square, write_video


def test_the_detector_finds_a_real_person(real_data, tmp_path):
    video = real_data / "samples/kth/boxing/person01_boxing_d1_uncomp.avi"
    cold, cached = (find_people(video, PeopleSettings(every=200), Cache(tmp_path, 10**6), "cpu") for _ in range(2))
    np.testing.assert_equal(cold, cached)
    assert [len(boxes) for boxes in cold] == [1] * 360
    x, y = kinetrace.extract_trajectories(video, stop_frame=40).header[:, 1:3].mean(axis=0)
    left, top, right, bottom = cold[0][0]
    assert left - 10 < x < right + 10 < left + 90
    assert top < y < bottom


@pytest.mark.parametrize("source", ["file", "detector"])
def test_people_serve_the_camera_estimate(source, tmp_path, monkeypatch):
    video = write_video(tmp_path / "a.mp4", moving_square(17, side=200, size=(320, 200), start=(20, 0)))
    video.with_suffix(".bb").write_text("".join(f"{frame} 8 0 272 200 1\n" for frame in range(17)))

    class Detector:
        checksum = "a stand-in"

        def people(self, rgb):
            return np.array([[0.025, 0, 0.85, 1]])

    for module in ("people", "pipeline"):
        monkeypatch.setattr(f"kinetrace.features.{module}.load_detector", lambda *_: Detector())
    (found,) = kinetrace.extract(video, tmp_path, config={"people": {"source": source}}, jobs=1)
    expected = kinetrace.extract_trajectories(video, boxes=video.with_suffix(".bb"))
    assert found.trajectories == len(expected) != len(kinetrace.extract_trajectories(video))
