"""Small synthetic videos, and other things that several test files need."""

import gzip
from fractions import Fraction

import av
import cv2
import numpy as np

from kinetrace import TrackerSettings, extract_trajectories
from kinetrace.data import synthetic
from kinetrace.data.synthetic import FPS, render
from kinetrace.trajectories.pyramid import Pyramid, image_at
from kinetrace.trajectories.text_output import as_text
from kinetrace.video.writing import write_mp4

CLASSES = ("jump", "squat", "wave")
TINTS = {"jump": (1, 0.6, 0.6), "squat": (0.6, 1, 0.6), "wave": (0.6, 0.6, 1)}
SMALL = {"fisher": {"gaussians": 8, "sample_size": 4000}, "bow": {"words": 60, "sample_size": 4000}}
SMALL["method"] = "fisher"
SMALL |= {"backbone": {"name": "i3d", "side": 96, "hop": 10}, "targets": {"gaussians": 8, "words": 30}}
SMALL["backbone"]["window"], SMALL["targets"]["sample_size"] = 16, 1000
SMALL["dtd"] = {"epochs": 12, "channels": [8, 8, 16, 16]}
SMALL_TOML = "[fisher]\ngaussians = 8\nsample_size = 4000\n"


def frames_of(action, seed, *, tinted=False):
    frames = render(action, np.random.default_rng(seed), frames=36)
    return [(frame * TINTS[action]).astype(np.uint8) if tinted else frame for frame in frames]


def write_clips(folder, *, per_class, seed, tinted=False):
    for index, action in enumerate(CLASSES):
        for number in range(per_class):
            frames = frames_of(action, [seed, index, number], tinted=tinted)
            write_mp4(folder / action / f"person{number}_{action}.mp4", frames, fps=FPS)
    return folder


def texture(height, width, seed=0, grain=4):
    noise = np.random.default_rng(seed).uniform(30, 225, (height // grain + 2, width // grain + 2))
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


def moving_square(count, *, step=(2.0, 0.0), side=40, size=(160, 120), start=(15, 40)):
    """Grey frames of a textured square that crosses a still, textured background."""
    background, square = texture(size[1], size[0]), texture(side, side, seed=1).astype(np.float32)
    frames = []
    for t in range(count):
        shift = np.array([[1, 0, start[0] + step[0] * t], [0, 1, start[1] + step[1] * t]], float)
        cover = cv2.warpAffine(np.ones_like(square), shift, size)
        frames.append((cv2.warpAffine(square, shift, size) + (1 - cover) * background).round().astype(np.uint8))
    return frames


def write_video(
    path,
    frames,
    *,
    fps=25,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    aspect=None,
    display=None,
    encoder=None,
    **options,
):
    """Encode grey or RGB frames. `times` are in seconds; `display` is (degrees, mirrored)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=options) as container:
        stream = container.add_stream(codec, rate=fps)
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt = pixels
        if codec == "libx264":
            context.options = {"crf": "14", "preset": "veryfast", "x264-params": "cpu-independent=1"}
        else:
            context.bit_rate = 2_000_000
        context.options |= encoder or {}
        if times is not None:
            context.time_base = Fraction(1, 1000)
        if aspect:
            context.sample_aspect_ratio = aspect
        if display:
            stream.set_display_rotation(display[0], hflip=display[1])
        for number, array in enumerate(frames):
            layout = "rgb24" if array.ndim == 3 else "gray" if array.dtype == np.uint8 else "gray16le"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(array), layout)
            if times is not None:
                frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_recording(path, script, *, seed=0):
    """The rows leave the kicks unlabelled."""
    return [row for row in synthetic.write_recording(path, script, seed=seed) if row[1] in CLASSES]


def store(video, path, camera="moving"):
    found = extract_trajectories(video, tracker=TrackerSettings(preset="original", camera=camera), jobs=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(as_text(found), 1) if path.suffix == ".gz" else as_text(found))
    return path


def write_audio(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def rgb_frames(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write_table(path, header, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in [header.split(","), *rows]) + "\n", encoding="utf-8")
    return path


def one_level(width, height, **settings):
    return Pyramid(width, height, TrackerSettings(max_scales=1, **settings))


def framed(image):
    """An image as the kernels hold it."""
    pyramid = one_level(*image.shape[::-1])
    return image_at(pyramid.pack([np.ascontiguousarray(image)]), pyramid.table, 0)


def write_late_video(path, frames, *, seconds):
    """Pictures that start so long after the sound."""
    with av.open(str(path), "w") as container:
        video, audio = container.add_stream("libx264", rate=25), container.add_stream("pcm_s16le", 8000, layout="mono")
        video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux(audio.encode(sound))
        for number, array in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(array, "gray" if array.ndim == 2 else "rgb24")
            frame.pts, frame.time_base = 25 * seconds + number, Fraction(1, 25)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path
