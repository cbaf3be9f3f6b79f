"""What reading one whole file shows about it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from kinetrace.analysis.near_duplicates import MAX_SECONDS, SIDE, motion_signature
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
    """`digest` is of its frames as thumbnails, and `signature` is for `near_duplicates`."""

    video: VideoInfo
    clock: Clock
    digest: bytes
    signature: np.ndarray

    def problems(self, analysis: Analysis) -> list[str]:
        steps: float = self.clock.frames - 1
        if self.video.fps and analysis.video.fps:
            steps = min(self.clock.seconds[-2] * analysis.video.fps, most_steps(self.clock.frames))
        problems = [self.video.gaps] if self.video.gaps else []
        problems += [analysis.too_short] if round(steps) < analysis.tracker.length else []
        return [f"{self.video.path}: {problem}" for problem in problems]


def measure_video(path: Path, threads: int) -> Measured:
    reader = Reader(path, VideoSettings(size=4 * SIDE, fps=_NOMINAL_FPS if path.is_dir() else None))
    digest, thumbnails, numbers = hashlib.sha256(), [], []
    for frame in reader.frames(threads=threads):
        digest.update(frame.grey.data)
        if frame.number < MAX_SECONDS * (reader.video.fps or _NOMINAL_FPS):
            thumbnails.append(cv2.resize(frame.grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
            numbers.append(frame.number)
    clock = required_clock(reader.clock(), path)
    signature = motion_signature(clock.seconds[numbers].clip(max=MAX_SECONDS), np.array(thumbnails))
    return Measured(reader.video, clock, digest.digest(), signature)


def measure_stored(path: Path) -> dict[str, Any]:
    count, last_frame, camera = 0, None, None
    for batch in read_trajectories(path):
        count, last_frame, camera = count + len(batch), int(batch.header[-1, 0]), camera or camera_of(batch)
    return {"kind": "trajectories", "trajectories": count, "last_frame": last_frame, "camera": camera}
