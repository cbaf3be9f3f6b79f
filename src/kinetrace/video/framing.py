"""Bringing pictures to the analysis size: upright, cropped, with square pixels, and grey."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from kinetrace.errors import InputError, KinetraceError
from kinetrace.settings import Settings, between, entries
from kinetrace.video.probing import VideoInfo
from kinetrace.video.regions import Box
from kinetrace.video.resizing import resized

_MAX_ELONGATION = 8


@dataclass(frozen=True, kw_only=True)
class VideoSettings(Settings):
    """How a video is presented to the tracker.

    Where `size` or `fps` is None, training chooses it from the training videos, and extraction
    keeps the video's own.

    Attributes
    ----------
    size
        Pixels along the shorter side, after cropping.
    fps
        Trajectory steps a second.
    crop
        (x, y, width, height) of the region to analyse, in pixels of the upright picture.
    crop_frame
        (width, height) of the pictures that `crop` was meant for. It is scaled for copies at
        other resolutions. Training sets this.

    Examples
    --------
    >>> left_half = kinetrace.VideoSettings(crop=(0, 0, 80, 120))
    >>> bool((kinetrace.extract_trajectories("new.mp4", video=left_half).points[..., 0] <= 80).all())
    True
    """

    size: Annotated[int, between(32, 2160)] | None = None
    fps: Annotated[float, between(0.01, 1000)] | None = None
    crop: Annotated[tuple[Annotated[int, between(0, 100_000)], ...], entries(4, 4)] | None = None
    crop_frame: Annotated[tuple[Annotated[int, between(1, 100_000)], ...], entries(2, 2)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop and 0 in self.crop[2:]:
            raise KinetraceError(f"crop must have a width and a height, not {self.crop}")


class Framing:
    """The mapping from one video's pictures to analysed frames, and of positions back again.

    Attributes
    ----------
    area
        The part of the upright source that is analysed.
    size
        (width, height) of an analysed frame.
    zoom, origin
        The analysed position p is ``p * zoom + origin`` in the upright source.
    """

    def __init__(self, video: VideoInfo, settings: VideoSettings) -> None:
        self._path, self._orientation = video.path, video.orientation
        x, y, width, height = self.area = _region(video, settings)
        self._source_window = np.s_[y : y + height, x : x + width]
        self._source_size = (video.height, video.width) if video.orientation.transpose else (video.width, video.height)
        self.size = (width, height)
        if settings.size is not None:
            shown = (width * video.pixel_aspect, height)
            scale = settings.size / max(min(shown), max(shown) / _MAX_ELONGATION)
            self.size = (max(round(shown[0] * scale), 1), max(round(shown[1] * scale), 1))
        self.zoom = np.array([width / self.size[0], height / self.size[1]], np.float32)
        self.origin = (np.array([x, y]) + (self.zoom - 1) / 2).astype(np.float32)

        # FFmpeg shrinks the whole picture as it converts it. Enlarging waits until after the crop.
        sx, sy = np.minimum(1 / self.zoom, 1).tolist()
        whole = (round(video.width * sx), round(video.height * sy))
        self._stored_size = whole[::-1] if video.orientation.transpose else whole
        left, top = min(round(x * sx), whole[0] - 1), min(round(y * sy), whole[1] - 1)
        self._window = np.s_[top : top + round(height * sy), left : left + round(width * sx)]
        self._reformatter = VideoReformatter()

    def grey(self, image: av.VideoFrame) -> np.ndarray:
        """The analysed frame of a picture."""
        return self._fit(self._whole_grey(image))

    @staticmethod
    def greys(framings: Sequence["Framing"], image: av.VideoFrame) -> list[np.ndarray]:
        """`grey` under each of several. Those of one scale share the work."""
        by_scale = {each._stored_size: each for each in framings}
        wholes = {size: each._whole_grey(image) for size, each in by_scale.items()}
        return [each._fit(wholes[each._stored_size]) for each in framings]

    def _whole_grey(self, image: av.VideoFrame) -> np.ndarray:
        if (image.width, image.height) != self._stored_size:
            return self._convert(image, "gray", "AREA")
        # By way of colour, as the 2013 programs do. It is also FFmpeg's quicker route.
        return cv2.cvtColor(self._convert(image, "bgr24", "BICUBIC"), cv2.COLOR_BGR2GRAY)

    def rgb(self, image: av.VideoFrame) -> np.ndarray:
        """The same in colour."""
        return self._fit(self._convert(image, "rgb24", "AREA"))

    def exact_rgb(self, image: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """The region at any (width, height), as it can be had from the whole RGB picture without FFmpeg."""
        whole = self._orientation.apply(self._convert(image, "rgb24", "BILINEAR", self._source_size))
        return resized(whole[self._source_window], size)

    def _convert(
        self, image: av.VideoFrame, layout: str, method: str, size: tuple[int, int] | None = None
    ) -> np.ndarray:
        size = size or self._stored_size
        try:
            converted = self._reformatter.reformat(image, *size, layout, interpolation=method, threads=1)
        except av.FFmpegError as error:
            raise InputError(
                self._path, f"its {image.format.name} frames cannot be converted ({error.strerror})"
            ) from None
        return converted.to_ndarray()

    def _fit(self, pixels: np.ndarray) -> np.ndarray:
        region = np.ascontiguousarray(self._orientation.apply(pixels)[self._window])
        if region.shape[1::-1] == self.size:
            return region
        return cv2.resize(region, self.size, interpolation=cv2.INTER_CUBIC)

    def from_source(self, points: np.ndarray) -> np.ndarray:
        """Positions (..., 2) in the upright source, as pixels of an analysed frame."""
        return (points - self.origin) / self.zoom


def _region(video: VideoInfo, settings: VideoSettings) -> Box:
    if settings.crop is None:
        return Box(0, 0, video.width, video.height)
    x, y, width, height = settings.crop
    meant_width, meant_height = settings.crop_frame or (video.width, video.height)
    sx, sy = video.width / meant_width, video.height / meant_height
    if not 0.98 < sx / sy < 1.02:
        raise InputError(
            video.path,
            f"the crop is for {meant_width}×{meant_height} frames, and these are {video.width}×{video.height}",
        )
    if x + width > meant_width or y + height > meant_height:
        raise InputError(
            video.path, f"the area {x},{y},{width},{height} runs outside the {meant_width}×{meant_height} frame"
        )
    return Box(int(x * sx), int(y * sy), max(int(width * sx), 1), max(int(height * sy), 1))
