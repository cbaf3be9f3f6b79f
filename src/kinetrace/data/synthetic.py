"""Synthetic clips: a jointed figure on textured ground, filmed by a wandering camera.

Build, colours, place, tempo, scenery and camera are drawn at random in the same way for every
class, so only the motion tells the classes apart.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kinetrace.video.writing import write_mp4

FPS = 25
_WIDTH, _HEIGHT = 160, 120
_OVERSAMPLING = 2


@dataclass(frozen=True)
class _Pose:
    """Angles of the upper and lower part of each limb, in radians outward from straight down."""

    left_arm: tuple[float, float] = (0.3, 0.2)
    right_arm: tuple[float, float] = (0.3, 0.2)
    left_leg: tuple[float, float] = (0.15, 0.05)
    right_leg: tuple[float, float] = (0.15, 0.05)
    leap: float = 0.0


# The pose for each point of a cycle, which swings from 0 to 1 and back.
ACTIONS: dict[str, Callable[[float], _Pose]] = {
    "jump": lambda s: _Pose(leap=1.1 * s),
    "kick": lambda s: _Pose(right_leg=(0.15 + 1.2 * s, 0.05 + 1.5 * s * s)),
    "squat": lambda s: _Pose(left_leg=(0.15 + 1.2 * s, 0.05 - 0.6 * s), right_leg=(0.15 + 1.2 * s, 0.05 - 0.6 * s)),
    "wave": lambda s: _Pose(right_arm=(1.3 + 0.9 * s, 1.7 + 1.6 * s)),
}


def write_clips(folder: Path, *, per_class: int, seed: int, frames: int = 40) -> Iterator[Path]:
    """Write ``folder/<action>/<action>-NN.mp4``, and yield each path as it is done."""
    for index, action in enumerate(ACTIONS):
        for number in range(per_class):
            path = folder / action / f"{action}-{number + 1:02}.mp4"
            write_mp4(path, render(action, np.random.default_rng([seed, index, number]), frames=frames), fps=FPS)
            yield path


def write_recording(
    path: Path, script: Sequence[tuple[str | None, float]], *, seed: int
) -> list[tuple[Path, str, float, float]]:
    """Write actions one after another, each for so many seconds. None is idle. Returns the rows of its table."""
    frames, rows = list[np.ndarray](), []
    for number, (action, seconds) in enumerate(script):
        random, count = np.random.default_rng([seed, len(ACTIONS), number]), round(seconds * FPS)
        if action:
            rows.append((path, action, len(frames) / FPS, (len(frames) + count) / FPS))
            frames += render(action, random, frames=count)
        else:
            frames += (frames[-1:] or [*render("wave", random, frames=1)]) * count
    write_mp4(path, frames, fps=FPS)
    return rows


def render(action: str, random: np.random.Generator, *, frames: int) -> Iterator[np.ndarray]:
    """The RGB frames of one clip."""
    size = np.array([_WIDTH, _HEIGHT]) * _OVERSAMPLING
    scenery = _scenery(random, *(size * 3 // 2))
    feet = np.array(scenery.shape[1::-1]) / 2 + size * (
        random.uniform(-0.15, 0.15),
        random.uniform(0.3, 0.38),
    )
    bone, facing = size[1] * random.uniform(0.11, 0.14), random.choice([-1, 1])
    colours = random.integers(20, 236, (4, 3)).tolist()
    tempo, phase = random.uniform(0.9, 1.4), random.uniform(0, 2 * np.pi)
    sway_rates, sway_phases = random.uniform(1.5, 4, 4), random.uniform(0, 2 * np.pi, 4)
    for seconds in np.arange(frames) / FPS:
        world = scenery.copy()
        swing = (1 - np.cos(2 * np.pi * tempo * seconds + phase)) / 2
        _draw_figure(world, ACTIONS[action](swing), feet, bone, facing, colours)
        pan_x, pan_y, roll, zoom = np.sin(sway_rates * seconds + sway_phases)
        camera = cv2.getRotationMatrix2D((size * 0.75).tolist(), 1.5 * roll, 1 + 0.03 * zoom)
        camera[:, 2] += size * (0.06 * pan_x - 0.25, 0.04 * pan_y - 0.25)
        view = cv2.warpAffine(world, camera, size.tolist())
        yield cv2.resize(view, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)


def _scenery(random: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Noise at several scales, tinted as a wall above and as ground below."""
    layers = [random.normal(0, 16, (height // cell, width // cell)) for cell in (5, 12, 40)]
    texture = np.sum([cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0)
    wall, ground = random.uniform(120, 190, 3), random.uniform(70, 130, 3)
    tint = np.where(np.arange(height)[:, None, None] < 0.6 * height, wall, ground)
    return (tint + texture[..., None]).clip(0, 255).astype(np.uint8)


def _draw_figure(
    image: np.ndarray, pose: _Pose, feet: np.ndarray, bone: float, facing: int, colours: list[list[int]]
) -> None:
    shirt, sleeves, trousers, skin = colours

    def stroke(start: np.ndarray, end: np.ndarray, colour: list[int], width: float) -> None:
        ends = [np.rint(point * 16).astype(int).tolist() for point in (start, end)]  # in sixteenths of a pixel
        for paint, extra in (([15, 15, 15], 3), (colour, 0)):
            cv2.line(image, ends[0], ends[1], paint, round(width * bone) + extra, cv2.LINE_AA, 4)

    def limb(joint: np.ndarray, angles: tuple[float, float], side: int, length: float, colour: list[int]) -> None:
        for angle in angles:
            end = joint + length * bone * np.array([side * np.sin(angle), np.cos(angle)])
            stroke(joint, end, colour, 0.32)
            joint = end

    up = np.array([0, -bone])
    hip = feet + up * (max(np.cos(pose.left_leg).sum(), np.cos(pose.right_leg).sum()) + pose.leap)
    neck = hip + 1.5 * up
    limb(hip, pose.left_leg, -facing, 1.0, trousers)
    limb(hip, pose.right_leg, facing, 1.0, trousers)
    stroke(hip, neck, shirt, 0.6)
    limb(neck, pose.left_arm, -facing, 0.85, sleeves)
    limb(neck, pose.right_arm, facing, 0.85, sleeves)
    stroke(neck + 0.6 * up, neck + 0.7 * up, skin, 0.65)
