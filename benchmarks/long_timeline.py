"""Speed and memory of the default method's timeline, from a cold cache, on six minutes and on an hour of 640×480 video.

The video is UT-Interaction clips, enlarged and looped, so people move all the time.
"""

import tempfile
from pathlib import Path

import av
import cv2

import kinetrace
from footage import require_real_data
from kinetrace.video.writing import write_mp4
from measuring import installed, measure, print_table
from timelines import FPS, fitted


def loop(source, path, seconds):
    """Repeat a video's packets, without encoding them again."""
    with av.open(path, "w") as target:
        stream, count = None, 0
        while count < seconds * FPS:
            with av.open(source) as container:
                stream = stream or target.add_stream_from_template(container.streams.video[0])
                shift = round(count / FPS / container.streams.video[0].time_base)
                for packet in container.demux(video=0):
                    if packet.size and count < seconds * FPS:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)
                        count += 1


def main(folder):
    data, rows = require_real_data() / "ut-interaction-1", []
    kinetrace.train(data / "labels.csv").save(folder / "model")
    frames = (cv2.resize(frame, (640, 480)) for path in sorted(data.glob("*/*.avi"))[::5] for frame in fitted(path))
    write_mp4(folder / "once.mp4", frames, fps=FPS)
    for minutes in (6, 60):
        loop(folder / "once.mp4", video := folder / "long.mp4", 60 * minutes)
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            usage = measure(installed("kinetrace"), "timeline", folder / "model", video, "--cache", cache, "-q")
            size = sum(file.stat().st_size for file in Path(cache).rglob("*"))
        speed = f"{60 * minutes / usage.wall_seconds:.1f}"
        rows.append([minutes, f"{usage.wall_seconds:.0f}", speed, f"{usage.peak_mb:.0f} MB", f"{size / 1e9:.1f} GB"])
    print_table(["minutes of video", "seconds", "times real time", "peak memory", "cache"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
