"""UCF101 (Soomro, Zamir and Shah, 2012): three splits."""

from kinetrace.data.benchmarks.base import Benchmark, Download, parsed_lines
from kinetrace.data.clips import Clip


def _read(download: Download) -> list[Clip]:
    roles: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for side in ("train", "test"):
        for file in download.files(f"{side}list0[1-3].txt"):
            for line in parsed_lines(file, r"((\w+)/v_\w+_(g\d+)_c\d+\.avi)(?:\s+\d+)?"):
                roles.setdefault(line.groups(), []).append((file.stem[-1], side))
    return [
        Clip(download.video(path), (label,), f"{label} {group}", roles=tuple(sides))
        for (path, label, group), sides in roles.items()
    ]


UCF101 = Benchmark(_read, "accuracy", clips=13_320, classes=101, splits=3)
