"""Frames in, video or picture out."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from PIL import Image, PngImagePlugin

from kinetrace.execution.files import replacing
from kinetrace.video.drawings import MARK

_MILLISECOND = Fraction(1, 1000)

Timed = Iterable[tuple[float, np.ndarray]]
"""RGB frames, each with its time in seconds."""


def write_mp4(path: Path, frames: Iterable[np.ndarray], *, fps: float) -> None:
    """Write RGB frames at an even rate, as H.264 that any player shows."""
    rate = Fraction(fps).limit_denominator(1001)
    with replacing(path) as file:
        _encode(file, enumerate(frames), 1 / rate, rate, quality=20)


def encode_mp4(file: BinaryIO, frames: Timed, *, quality: int = 20, is_drawing: bool = True) -> None:
    """The same at the frames' own times. `quality` is x264's CRF."""
    ticks = ((round(seconds / _MILLISECOND), pixels) for seconds, pixels in frames)
    _encode(file, ticks, _MILLISECOND, Fraction(30), quality=quality, **({"comment": MARK} if is_drawing else {}))


def _encode(
    file: BinaryIO,
    frames: Iterable[tuple[int, np.ndarray]],
    tick: Fraction,
    rate: Fraction,
    *,
    quality: int,
    **tags: str,
) -> None:
    with av.open(file, "w", format="mp4") as container:
        container.metadata.update(tags)
        stream, last = container.add_stream("libx264", rate=rate), -1
        codec = stream.codec_context
        codec.options, codec.time_base = {"crf": str(quality), "preset": "veryfast", "threads": "1"}, tick
        codec.options |= {"x264-params": "cpu-independent=1"}  # or with AVX-512 the same frames give varying files
        for at, pixels in frames:
            even = np.ascontiguousarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2])
            if last < 0:
                codec.height, codec.width = even.shape[:2]
            frame, last = av.VideoFrame.from_ndarray(even, "rgb24"), max(at, last + 1)
            frame.pts, frame.time_base = last, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_gif(path: Path, frames: Timed) -> None:
    """A looping GIF. Its frames are held in memory, at a byte a pixel."""
    times, images = zip(
        *((round(100 * at), Image.fromarray(rgb).quantize(64, Image.Quantize.FASTOCTREE)) for at, rgb in frames),
        strict=True,
    )
    lengths = [10 * max(later - earlier, 2) for earlier, later in pairwise(times)]
    with replacing(path) as file:
        options = {"save_all": True, "append_images": images[1:], "loop": 0, "comment": MARK}
        images[0].save(file, "GIF", duration=[*lengths, *lengths[-1:]] or 100, **options)


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Write one RGB frame."""
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Comment", MARK)
    with replacing(path) as file:
        Image.fromarray(pixels).save(file, "PNG", pnginfo=tags)
