"""Camera compensation as the 2013 program does it: warp the later frame, and compute the flow again.

Its SURF matches are left out, since SURF is not free to use. The corner matches remain.
"""

import cv2
import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.camera import Motion, View
from kinetrace.trajectories.corners import QUALITY
from kinetrace.trajectories.flow import Flow
from kinetrace.trajectories.pyramid import Pyramid, flow_at

_CORNERS = 1000
_CORNER_DISTANCE = 3
_MIN_MATCHES = 50
_MIN_INLIERS = 25
_BORDER = 5


def warped_camera(pyramid: Pyramid, flow: Flow, earlier: View, later: View) -> Motion:
    """A `CameraModel`. Points follow the raw flow; the second flow is the scene's own."""
    raw = flow.between(pyramid, earlier.prepared, later.prepared)
    # The earlier frame's corners are masked with the later frame's boxes, as in the original.
    camera = _camera(earlier.frame.grey, flow_at(raw, pyramid.table, 0), later.people)
    steady = np.empty_like(later.frame.grey)
    _warp(earlier.frame.grey, later.frame.grey, camera, steady)
    return Motion(pyramid.no_camera, raw, flow.between(pyramid, earlier.prepared, flow.prepare(pyramid, steady)))


def _camera(grey: np.ndarray, flow: np.ndarray, people: np.ndarray) -> np.ndarray:
    mask = np.full(grey.shape, 255, np.uint8)
    for box in people.clip(-1, max(grey.shape)):
        left, top = np.ceil(box[:2]).astype(int).clip(min=0)
        right, bottom = np.floor(box[2:]).astype(int)
        mask[top : bottom + 1, left : right + 1] = 0
    found = cv2.goodFeaturesToTrack(grey, _CORNERS, QUALITY, _CORNER_DISTANCE, mask=mask if len(people) else None)
    if found is None or len(found) <= _MIN_MATCHES:
        return np.eye(3)
    corners = found.reshape(-1, 2).astype(np.float32)
    x, y = corners.astype(int).T
    camera, inliers = cv2.findHomography(corners, corners + flow[:, y + 1, x + 1].T, cv2.RANSAC, 1.0)
    return camera if camera is not None and inliers.sum() > _MIN_INLIERS else np.eye(3)


@kernel
def _warp(earlier: np.ndarray, later: np.ndarray, camera: np.ndarray, out: np.ndarray) -> None:
    """Read `later` at camera(p), to 1/32 of a pixel. Near its edges, copy `earlier` instead."""
    height, width = out.shape
    for y in range(height):
        for x in range(width):
            nearness = 1 / (camera[2, 0] * x + camera[2, 1] * y + camera[2, 2])
            to_x = (camera[0, 0] * x + camera[0, 1] * y + camera[0, 2]) * nearness
            to_y = (camera[1, 0] * x + camera[1, 1] * y + camera[1, 2]) * nearness
            if not (_BORDER < to_x < width - 1 - _BORDER and _BORDER < to_y < height - 1 - _BORDER):
                out[y, x] = earlier[y, x]
                continue
            fine_x, fine_y = np.int64(np.rint(to_x * 32)), np.int64(np.rint(to_y * 32))
            left, top, along, down = fine_x >> 5, fine_y >> 5, fine_x & 31, fine_y & 31
            upper = later[top, left] * (32 - along) + later[top, left + 1] * along
            lower = later[top + 1, left] * (32 - along) + later[top + 1, left + 1] * along
            out[y, x] = (upper * (32 - down) + lower * down + 512) >> 10
