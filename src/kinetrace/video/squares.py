"""The square that a network sees of each frame of a window."""

import zlib

import cv2
import numpy as np

from kinetrace.video.windows import Window

CROP_SHARE = 224 / 256
_PERSON_ROOM = (1.0, 1.4)  # the side of a crop around people, in their own extents


def squares(window: Window, side: int, crop: str, view: int, people: np.ndarray) -> np.ndarray:
    """A window's distinct frames, as (frames, side, side, 3). Views after the first are placed and flipped at random.

    `people` holds the boxes (n, 4) of those frames. A "person" crop contains them all, and zooms at
    random too; where there is nobody it is the centre.
    """
    size = np.array(window.first.rgb.shape[1::-1])
    place, zoom, flip = np.full(2, 0.5), 0.5, False
    if view:
        random = np.random.default_rng([view, zlib.crc32(window.first.rgb.data)])
        place, zoom, flip = random.random(2), random.random(), random.random() < 0.5
    if crop == "person" and len(people):
        low, high = people[:, :2].min(axis=0).clip(0, size), people[:, 2:].max(axis=0).clip(0, size)
        extent = np.minimum(max((high - low).max(), 8) * np.interp(zoom, (0, 1), _PERSON_ROOM), size)
        corner = (low - (extent - (high - low)) * place).clip(0, size - extent)
    else:
        extent = size * (CROP_SHARE if view else 1) if crop == "none" else size.clip(max=size.min() * CROP_SHARE)
        corner = (size - extent) * place
    (left, top), (width, height) = corner.astype(int), extent.round().astype(int).clip(min=1)
    regions = (shot.rgb[top : top + height, left : left + width] for shot in window.shots)
    frames = np.array([cv2.resize(region, (side, side), interpolation=cv2.INTER_AREA) for region in regions])
    return frames[:, :, ::-1] if flip else frames
