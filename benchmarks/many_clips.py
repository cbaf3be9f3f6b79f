"""Small synthetic clips by the thousand, each of a textured square on a path of its own."""

import cv2
import numpy as np

from kinetrace.execution.threads import Threads, job_count
from kinetrace.video.writing import write_mp4

SIZE, SIDE, FRAMES = (96, 64), 24, 24
PATHS = {
    "across": lambda t: (t, 0),
    "down": lambda t: (0, t),
    "round": lambda t: (np.cos(5 * t) / 2, np.sin(5 * t) / 2),
    "zigzag": lambda t: (t, np.sin(12 * t) / 3),
}


def frames_of(name, random):
    def texture(width, height):
        return cv2.resize(random.uniform(30, 225, (height // 4, width // 4)).astype(np.float32), (width, height))

    ground, square, start = texture(*SIZE), texture(SIDE, SIDE), random.uniform((15, 8), (45, 16))
    for t in np.linspace(0, random.uniform(0.8, 1.2), FRAMES):
        shift = np.c_[np.eye(2), start + 20 * np.array(PATHS[name](t)) + random.normal(0, 0.3, 2)]
        cover = cv2.warpAffine(np.ones_like(square), shift, SIZE)
        yield np.dstack([cv2.warpAffine(square, shift, SIZE) + (1 - cover) * ground] * 3).astype(np.uint8)


def write_table(folder, count):
    """Clips that are there already are kept."""

    def written(number):
        name = list(PATHS)[number % len(PATHS)]
        if not (path := folder / f"{number}.mp4").exists():
            write_mp4(path, frames_of(name, np.random.default_rng(number)), fps=25)
        return f"{path.name},{name}\n"

    with Threads(job_count(None)) as pool:
        (table := folder / f"{count}.csv").write_text("".join(["path,label\n", *pool.map(written, range(count))]))
    return table
