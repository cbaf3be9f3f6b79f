"""What reading one whole file shows about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinetrace.features.analysis import Analysis
from kinetrace.trajectories.text_input import camera_of, read_trajectories
from kinetrace.video.clock import Clock, required_clock
from kinetrace.video.decoding import VideoInfo
from kinetrace.video.framing import VideoSettings
from kinetrace.video.pacing import most_steps
from kinetrace.video.reading import Reader

_NOMINAL_FPS = 30  # of a folder of frames


@dataclass(frozen=True)
class Measured:
    video: VideoInfo
    clock: Clock

    def problems(self, analysis: Analysis) -> list[str]:
        steps: float = self.clock.frames - 1
        if self.video.fps and analysis.video.fps:
            steps = min(self.clock.seconds[-2] * analysis.video.fps, most_steps(self.clock.frames))
        problems = [self.video.gaps] if self.video.gaps else []
        problems += [analysis.too_short] if round(steps) < analysis.tracker.length else []
        return [f"{self.video.path}: {problem}" for problem in problems]


def measure_video(path: Path, threads: int) -> Measured:
    reader = Reader(path, VideoSettings(fps=_NOMINAL_FPS if path.is_dir() else None))
    return Measured(reader.video, required_clock(reader.clock(), path))


def measure_stored(path: Path) -> dict[str, Any]:
    count, last_frame, camera = 0, None, None
    for batch in read_trajectories(path):
        count, last_frame, camera = count + len(batch), int(batch.header[-1, 0]), camera or camera_of(batch)
    return {"kind": "trajectories", "trajectories": count, "last_frame": last_frame, "camera": camera}
