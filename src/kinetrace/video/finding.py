"""Finding videos, and folders of numbered frames, on disk."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from kinetrace.errors import InputError

VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc .m2ts .m2v .m4v .mjpeg .mjpg .mkv "
    ".mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogg .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m".split()
)
IMAGE_SUFFIXES = frozenset(".bmp .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split())

_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


def visible_entries(folder: Path) -> list[Path]:
    """What a person sees in a folder, with numbers in names sorted by value."""
    try:
        entries = [p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _SYSTEM_NAMES]
    except OSError as error:
        raise InputError(folder, f"cannot be read ({error.strerror})") from None
    return sorted(entries, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def frame_files(folder: Path) -> list[Path]:
    """The numbered images of a folder, in order: the longest series that differs only in its numbers."""
    series: dict[str, list[Path]] = {}
    for path in visible_entries(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES and re.search(r"\d", path.stem):
            series.setdefault(re.sub(r"\d+", "0", path.stem.casefold()), []).append(path)
    return max(series.values(), key=len, default=[])


def find_videos(
    folder: Path, suffixes: Collection[str] = VIDEO_SUFFIXES, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Every video at any depth below `folder`. A folder of frames is one video.

    Images that lie beside videos are taken for thumbnails.
    """
    if folder.resolve() in _above:  # a link back to a parent
        return
    found = False
    for path in visible_entries(folder):
        if path.is_dir():
            for video in find_videos(path, suffixes, (*_above, folder.resolve())):
                found = True
                yield video
        elif path.suffix.lower() in suffixes:
            found = True
            yield path
    if not found and len(frame_files(folder)) > 1:
        yield folder
