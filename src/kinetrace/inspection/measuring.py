"""What reading one whole file shows about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinetrace.features.analysis import Analysis
from kinetrace.features.summary import Summariser, Summary
from kinetrace.trajectories.text_input import camera_of, read_trajectories
from kinetrace.video.framing import VideoSettings
from kinetrace.video.pacing import most_steps
from kinetrace.video.probing import NO_RATE, VideoInfo
from kinetrace.video.reading import Reader
from kinetrace.video.signature import SIDE


@dataclass(frozen=True)
class Measured:
    """The summary is of its frames as thumbnails, with a step for each."""

    video: VideoInfo
    frames: int
    summary: Summary
    mended: list[str]

    def problems(self, analysis: Analysis) -> list[str]:
        steps: float = self.frames - 1
        if (clock := self.summary.clock) and analysis.video.fps:
            steps = min(clock.seconds[-2] * analysis.video.fps, most_steps(self.frames))
        problems = list(self.summary.problems)
        if self.video.lacks_rate:
            problems.append(NO_RATE)
        if round(steps) < analysis.tracker.length:
            problems.append(analysis.too_short)
        return [f"{self.video.path}: {problem}" for problem in problems]

    def repairs(self) -> list[str]:
        return [f"{self.video.path}: {repair}" for repair in self.mended]


def measure_video(path: Path, threads: int, source_fps: float | None) -> Measured:
    reader = Reader(path, VideoSettings(size=4 * SIDE), source_fps)
    summariser = Summariser(reader, reader.framing.area)
    for frame in reader.frames(threads=threads):
        summariser.add(frame.number, frame.grey)
    return Measured(reader.video, reader.frames_read, summariser.summary(reader.frames_read - 1), reader.repairs())


def measure_stored(path: Path) -> dict[str, Any]:
    count, last_frame, camera = 0, None, None
    for batch in read_trajectories(path):
        count, last_frame, camera = count + len(batch), int(batch.header[-1, 0]), camera or camera_of(batch)
    return {"kind": "trajectories", "trajectories": count, "last_frame": last_frame, "camera": camera}
