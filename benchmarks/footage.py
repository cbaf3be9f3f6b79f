"""Videos for the benchmarks: real ones where they are at hand, and synthetic ones otherwise."""

import os
import sys
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np

from kinetrace import VideoSettings
from kinetrace.data.synthetic import FPS, render
from kinetrace.video.reading import Reader
from kinetrace.video.writing import write_mp4

ICE_DANCING = "samples/ucf/v_IceDancing_g01_c01.avi"


def real_data() -> Path | None:
    folder = os.environ.get("KINETRACE_TEST_DATA")
    return Path(folder) if folder else None


def require_real_data() -> Path:
    return real_data() or sys.exit(
        "This benchmark needs real videos: set KINETRACE_TEST_DATA (see docs/development.md)."
    )


def grey_frames(path: Path) -> list[np.ndarray]:
    return [frame.grey for frame in Reader(path, VideoSettings()).frames()]


def write_sample(path: Path, size: tuple[int, int], frames: int) -> str:
    """Write a video with a moving camera, played back and forth for as long as asked. Returns its name."""
    if data := real_data():
        with av.open(data / ICE_DANCING) as container:
            name, source = "IceDancing", [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    else:
        name, source = "synthetic", list(render("jump", np.random.default_rng(0), frames=200))
    looped = islice(cycle(source + source[-2:0:-1]), frames)
    write_mp4(path, (cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in looped), fps=FPS)
    return name


def shaken(frames: Iterable[np.ndarray], *, pixels: float = 2.0, seed: int = 0) -> list[np.ndarray]:
    """Grey frames as a hand-held camera would see them: shifted, rolled, and with sensor noise."""
    random, pose, seen = np.random.default_rng(seed), np.zeros(3), []
    for frame in frames:
        height, width = frame.shape
        pose = 0.8 * pose + random.normal(size=3) * [pixels, pixels, pixels / 8]
        camera = cv2.getRotationMatrix2D((width / 2, height / 2), pose[2], 1.15)
        camera[:, 2] += pose[:2]
        view = cv2.warpAffine(frame, camera, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        seen.append((view + random.normal(0, 1.5, view.shape)).clip(0, 255).astype(np.uint8))
    return seen


def loop(source: Path, path: Path | BinaryIO, frames: int, fps: int, layout: str | None = None) -> None:
    """Repeat a video's packets, without encoding them again."""
    with av.open(path, "w", layout) as target:
        stream, count = None, 0
        while count < frames:
            with av.open(source) as container:
                stream = stream or target.add_stream_from_template(container.streams.video[0])
                shift = round(count / fps / container.streams.video[0].time_base)
                for packet in container.demux(video=0):
                    if packet.size and count < frames:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)
                        count += 1
