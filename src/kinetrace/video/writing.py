"""Frames in, video file out."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from kinetrace.files import replacing


def write_mp4(path: Path, frames: Iterable[np.ndarray], *, fps: float) -> None:
    """Write RGB frames, whose sides are even, as H.264 that any player shows."""
    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=Fraction(fps).limit_denominator(1001))
        stream.options = {"crf": "20", "preset": "veryfast", "threads": "1"}
        for number, pixels in enumerate(frames):
            if number == 0:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Write one RGB frame."""
    with replacing(path) as file:
        file.write(cv2.imencode(".png", np.ascontiguousarray(pixels[..., ::-1]))[1].tobytes())
