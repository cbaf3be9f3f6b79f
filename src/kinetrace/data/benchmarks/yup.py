"""YUP++ (Feichtenhofer, Pinz and Wildes, 2017): a tenth is trained on, with a static camera, a moving one, or both."""

from kinetrace.data.benchmarks.base import Benchmark, Download, parsed_lines
from kinetrace.data.clips import Clip

_FOLDERS = {"static": "camera_stationary", "moving": "camera_moving"}


def _read(download: Download) -> list[Clip]:
    pattern = r"((\w+?)_(?:static|moving)_cam_\d+)(?:\.\w+)?\s+(static|moving)_(train|test)"
    lines = (line.groups() for line in parsed_lines(download.files("10_90_randsplit_1.txt")[0], pattern))
    return [
        Clip(
            download.video(f"{_FOLDERS[camera]}/{label}/{name}.mp4"), (label,), roles=((camera, side), ("mixed", side))
        )
        for name, label, camera, side in lines
    ]


YUP = Benchmark(_read, "accuracy", clips=1200, classes=20, splits=3)
