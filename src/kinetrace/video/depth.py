"""Pixels of more than 8 bits. Scientific cameras store 10, 12 or 14 bits in 16, which would look black."""

from collections.abc import Iterable
from dataclasses import dataclass

import av
import numpy as np

_WHITES = (255, 1023, 4095, 16383, 65535)
_OUTLIERS = 0.1  # per cent of pixels, such as hot and dead ones
_SAMPLED_SIDE = 256


@dataclass(frozen=True)
class Levels:
    """The values that become black and white. They are the same for a whole video, so that nothing flickers."""

    black: float
    white: float

    @classmethod
    def measure(cls, samples: Iterable[np.ndarray]) -> "Levels":
        """The range of the fewest bits that hold the values; or their own range, if they fill little of that."""
        thinned = [s[:: len(s) // _SAMPLED_SIDE + 1, :: s.shape[1] // _SAMPLED_SIDE + 1].ravel() for s in samples]
        values = np.concatenate(thinned)
        values = values.view(np.uint8) if values.dtype == bool else values
        # A mask or a burned-in clock may be drawn in the type's own white, far above the sensor's.
        values = values[np.isfinite(values) if values.dtype.kind == "f" else values != np.iinfo(values.dtype).max]
        low, high = np.percentile(values if len(values) else [0], [_OUTLIERS, 100 - _OUTLIERS]).tolist()
        white = next((white for white in (1, *_WHITES) if high <= white), None)
        if white and low >= 0 and (high - low > white / 8 or high == low):
            return cls(0, white)
        margin = (high - low) / 8 or 1.0
        return cls(low - margin, high + margin)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        scaled = (pixels.astype(np.float32) - self.black) * (255 / (self.white - self.black))
        return np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)

    def __str__(self) -> str:
        return f"its values from {self.black:g} to {self.white:g} are shown as black to white"


def is_deep(image: av.VideoFrame) -> bool:
    """A format of 10 or 12 bits says what it holds. One of 16 does not."""
    return (image.format.is_bayer and "16" in image.format.name) or image.format.components[0].bits >= 16


def deep_pixels(image: av.VideoFrame) -> np.ndarray:
    return image.to_ndarray(format="gray16le" if image.format.name.startswith("gray") else "rgb48le", threads=1)


def image_of(pixels: np.ndarray) -> av.VideoFrame:
    """From uint8 pixels, grey or RGB."""
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray" if pixels.ndim == 2 else "rgb24")
