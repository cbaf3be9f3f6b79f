"""Finding videos, and folders of numbered frames, on disk."""

import logging
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from kinetrace.errors import InputError
from kinetrace.text import some_of
from kinetrace.video.drawings import is_drawing
from kinetrace.video.stacks import is_stack

VIDEO_SUFFIXES = frozenset(
    ".264 .265 .266 .3g2 .3gp .3gpp .amv .apng .asf .avc .avi .cine .dav .divx .dv .dvr-ms .f4v .flv .gif .gxf .h263 "
    ".h264 .h265 .h266 .hevc .insv .ivf .lrv .m1v .m2t .m2ts .m2v .m4v .mj2 .mjp2 .mjpeg .mjpg .mkv .mod .mov .mp4 "
    ".mpe .mpeg .mpg .mpv .mts .mxf .nut .obu .ogg .ogm .ogv .qt .rm .rmvb .ser .tod .trp .ts .vob .vro .vvc .webm "
    ".wmv .wtv .y4m".split()
)
IMAGE_SUFFIXES = frozenset(".bmp .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split())

_SIDECAR_SUFFIXES = frozenset(
    ".bb .csv .dt .feat .features .gz .idt .json .md .npz .pdf .safetensors .srt .thm .toml .tsv .txt .vtt .xml".split()
)
_CLIP_FRAMES = 8  # fewer images than this are not a second clip
_log = logging.getLogger("kinetrace")
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "license", "readme"}


def clip_name(video: Path) -> str:
    """A video's name without its ending. A folder of frames has none."""
    return video.name if video.is_dir() else video.stem


def is_clip_stack(path: Path) -> bool:
    """A TIFF of a few pages is one picture, in several channels."""
    return is_stack(path, at_least=_CLIP_FRAMES)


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


def _series(folder: Path) -> list[list[Path]]:
    """The numbered images of a folder, split wherever a name changes or its last number starts again. Longest first."""
    series: dict[str, list[list[Path]]] = {}
    for path in visible_entries(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES and re.search(r"\d", path.stem):
            runs = series.setdefault(re.sub(r"\d+", "0", path.stem.casefold()), [[]])
            if runs[-1] and _number(path) == _number(runs[-1][0]) and _counts_up(runs[-1]):
                runs.append([])
            runs[-1].append(path)
    return sorted((run for runs in series.values() for run in runs), key=len, reverse=True)


def _number(frame: Path) -> int:
    return int(re.findall(r"\d+", frame.stem)[-1])


def _counts_up(frames: list[Path]) -> bool:
    return len(frames) >= _CLIP_FRAMES and _number(frames[-1]) - _number(frames[0]) == len(frames) - 1


def frame_files(folder: Path) -> list[Path]:
    """The frames of a folder that holds one clip, in order. A few other images may lie beside them."""
    frames, *others = _series(folder) or [[]]
    if not frames:
        raise InputError(folder, "the folder holds no numbered frames")
    if is_clip_stack(frames[0]):
        raise InputError(folder, "holds stacks, each of which is a video of its own")
    if others and len(others[0]) >= _CLIP_FRAMES:
        starts = f"{frames[0].name} and {others[0][0].name}"
        raise InputError(folder, f"holds several series of frames, from {starts}; give each a folder of its own")
    return frames


def missing_frames(frames: list[Path]) -> str | None:
    """What to tell the user if frames that are mostly numbered one by one have gaps."""
    gaps = [(_number(b) - _number(a), a) for a, b in pairwise(frames)]
    skips = [(gap - 1, frame) for gap, frame in gaps if gap > 1]
    if not skips or sum(gap == 1 for gap, _ in gaps) < len(gaps) / 2:
        return None
    return f"{sum(count for count, _ in skips)} frames are missing, the first after {skips[0][1].name}"


def is_frame_folder(folder: Path) -> bool:
    """Images beside videos, or a few above subfolders, are taken for thumbnails."""
    entries, (longest, *_) = visible_entries(folder), _series(folder) or [[]]
    if not longest or is_clip_stack(longest[0]):
        return False
    if any(path.suffix.lower() in VIDEO_SUFFIXES and path.is_file() and not is_drawing(path) for path in entries):
        return False
    return len(longest) >= (_CLIP_FRAMES if any(path.is_dir() for path in entries) else 2)


def find_videos(
    folder: Path, suffixes: Collection[str] = VIDEO_SUFFIXES, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Every video at any depth below `folder`. A folder of frames is one video. Unknown files get a note."""
    if folder.resolve() in _above:  # a link back to a parent
        return
    if holds_frames := is_frame_folder(folder):
        yield folder
    unknown = []
    for path in visible_entries(folder):
        if path.is_dir():
            yield from find_videos(path, suffixes, (*_above, folder.resolve()))
        elif path.suffix.lower() in suffixes:
            if is_drawing(path):
                _log.warning("%s: was drawn by kinetrace, so it is passed over", path)
            else:
                yield path
        elif suffixes is VIDEO_SUFFIXES and not holds_frames and is_clip_stack(path):
            yield path
        elif path.suffix.lower() not in IMAGE_SUFFIXES | _SIDECAR_SUFFIXES:
            unknown.append(path.name)
    if unknown and suffixes is VIDEO_SUFFIXES:
        _log.warning("%s: files whose endings are not a video's are passed over: %s", folder, some_of(unknown))
