"""Synthetic recordings of one animal in an arena, which are quick to render at any length."""

import cv2
import numpy as np

from kinetrace.video.writing import write_mp4

FPS = 25
_RADIUS = 11


def write_animal(path, script, *, seed=0, size=(96, 72)):
    """The script has (behaviour, seconds). Returns the rows of its table.

    None is ambling, which is background. The others are "run", "spin", "shake" and "freeze".
    """
    write_mp4(path, _frames(script, np.random.default_rng(seed), np.array(size)), fps=FPS)
    ends = np.cumsum([round(seconds * FPS) for _, seconds in script]) / FPS
    return [(path, name, start, end) for (name, _), start, end in zip(script, [0, *ends], ends, strict=False) if name]


def random_script(seconds, lengths, *, seed):
    """Bouts of the behaviours that `lengths` gives a range of seconds for, with ambling between most."""
    random, script, last = np.random.default_rng(seed), [], None
    while seconds > 0:
        last = None if last and random.random() < 0.7 else str(random.choice([n for n in lengths if n != last]))
        script.append((last, round(random.uniform(*lengths.get(last, (1.5, 7))), 2)))
        seconds -= script[-1][1]
    return script


def _frames(script, random, size):
    floor = cv2.resize(random.uniform(130, 210, size[::-1] // 4), size.tolist(), interpolation=cv2.INTER_CUBIC)
    fur = cv2.resize(random.uniform(0, 110, (8, 8)), (32, 32), interpolation=cv2.INTER_CUBIC)
    body = np.dstack([fur, np.ones_like(fur)]) * (np.hypot(*np.mgrid[-16:16, -16:16]) < _RADIUS)[..., None]
    place, heading, turn = size / 2, random.uniform(0, 2 * np.pi), 0.0
    for name, seconds in script:
        for frame in range(round(seconds * FPS)):
            if speed := {None: 0.8, "run": 2.4}.get(name):
                heading += random.normal(0, 0.12)
                step = speed * np.array([np.cos(heading), np.sin(heading)])
                step[np.abs(place + step - size / 2) > size / 2 - _RADIUS - 4] *= -1
                place, heading = place + step, np.arctan2(step[1], step[0])
            turn += 9 * (name == "spin")
            pose = cv2.getRotationMatrix2D((16, 16), turn, 1)
            pose[:, 2] += place - 16 + (name == "shake") * np.array([3 * np.sin(0.4 * np.pi * (frame + 1)), 0])
            shown = cv2.warpAffine(body, pose, size.tolist())
            grey = (shown[..., 0] + (1 - shown[..., 1]) * floor).clip(0, 255).astype(np.uint8)
            yield cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
