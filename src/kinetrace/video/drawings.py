"""The mark on videos and pictures that kinetrace draws. They may be replaced, and are never taken for footage."""

from pathlib import Path

MARK = "drawn by kinetrace"
DRAWING_SUFFIXES = (".mp4", ".gif", ".png")


def is_drawing(path: Path) -> bool:
    if path.suffix.lower() not in DRAWING_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(4096)
            file.seek(max(path.stat().st_size - 4096, 0))
            return MARK.encode() in start + file.read()
    except OSError:
        return False
