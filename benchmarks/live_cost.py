"""`watch` on one core, fed two hours of 720p H.264 at 30 fps through a pipe as fast as it takes them.

The video is a busy minute from a ceiling camera, enlarged, with synthetic sensor noise, and repeated.
"""

import subprocess
import threading
import time

import av
import cv2
import numpy as np
import psutil

import kinetrace
from falls import held_out, read_rows
from footage import loop, require_real_data
from kinetrace.video.writing import write_mp4
from measuring import installed, print_table, run_in_folder

FPS, SIZE = 30, (1280, 720)


def enlarged(video):
    with av.open(video) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    noise = np.random.default_rng(0).integers(0, 7, (7, *SIZE[::-1], 1), np.uint8).repeat(3, axis=3)
    for number in range(60 * FPS):
        yield cv2.add(cv2.resize(frames[number % len(frames)], SIZE, interpolation=cv2.INTER_CUBIC), noise[number % 7])


def cost(model, minute, minutes, *options):
    """The share of a core, and the memory after a tenth, after half, and at its peak."""
    command = [installed("kinetrace"), "watch", model, "-", "--jobs", "1", "--quiet", *options]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.cpu_affinity(process.cpu_affinity()[:1])

        def feed():
            with process.stdin as pipe:
                loop(minute, pipe, minutes * 60 * FPS, FPS, "mpegts")

        (feeding := threading.Thread(target=feed)).start()
        memory = []
        while feeding.is_alive():
            memory.append(process.memory_info().rss / 1e6)
            seconds = sum(process.cpu_times()[:2])
            time.sleep(0.2)
    marks = (memory[len(memory) // 10], memory[len(memory) // 2], memory[-1], max(memory))
    return [minutes, f"{seconds / (60 * minutes):.0%}", *(f"{each:.0f}" for each in marks)]


def main(folder):
    model, videos = next(held_out(read_rows(), folder))
    if not (minute := folder / "720p.mp4").exists():
        write_mp4(minute, enlarged(videos[0]), fps=FPS)
    if not (dearer := folder / "moving.safetensors").exists():
        kinetrace.train(require_real_data() / "ut-interaction-1/labels.csv", size=240).save(dearer)
    quarters = [f"--region={n}={640 * (n % 2)},{360 * (n // 2)},640,360" for n in range(4)]
    table = [
        ["160 px, fixed camera", *cost(model, minute, 120)],
        ["with --clips", *cost(model, minute, 10, "--clips", folder / "clips")],
        ["with four regions", *cost(model, minute, 10, *quarters)],
        ["240 px, moving camera", *cost(dearer, minute, 10)],
    ]
    print_table(["model", "minutes", "share of a core", "MB after a tenth", "after half", "at the end", "peak"], table)


if __name__ == "__main__":
    run_in_folder(main, __doc__)
