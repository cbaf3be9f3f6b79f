"""HMDB-51 (Kuehne et al., 2011): three splits, each of which leaves some clips unused."""

from kinetrace.data.benchmarks.base import Benchmark, Download, parsed_lines
from kinetrace.data.clips import Clip

_SIDES = {"1": "train", "2": "test"}


def _read(download: Download) -> list[Clip]:
    roles: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for file in download.files("*_test_split[1-3].txt"):
        label, split = file.stem.split("_test_split")
        for line in parsed_lines(file, r"(.+?)\s+([012])"):
            sides = roles.setdefault((label, line[1]), [])
            sides += [(split, _SIDES[line[2]])] if line[2] in _SIDES else []
    return [
        Clip(download.video(f"{label}/{name}"), (label,), roles=tuple(sides)) for (label, name), sides in roles.items()
    ]


HMDB51 = Benchmark(_read, "accuracy", clips=6766, classes=51, splits=3)
