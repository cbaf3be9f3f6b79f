"""TIFF files of many pages, as microscopes and scientific cameras write them. FFmpeg reads only the first page."""

import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff")

_TRUNCATED = "the file is truncated: some of its pages are missing"
_SECONDS_IN = {"s": 1.0, "sec": 1.0, "ms": 0.001, "msec": 0.001, "min": 60.0}

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it would print what our errors say


class Stack:
    """The pages that are of the first one's size. Others are thumbnails."""

    def __init__(self, path: Path, file: Any) -> None:
        self._path, self._file, self._first = path, file, file.pages.first
        self.width, self.height = self._first.imagewidth, self._first.imagelength
        self._planes = None
        if _is_cut(file):
            raise InputError(path, _TRUNCATED)
        shaped = file.shaped_metadata[0] if file.is_shaped else {}
        if file.is_imagej or file.is_ome or shaped.get("truncated") or len(shaped.get("shape", ())) > 3:
            series = file.series[0]
            axes = [(a, size) for a, size in zip(series.axes, series.shape, strict=True) if a not in "YXS" and size > 1]
            if len(axes) > 1:
                layout = " × ".join(f"{size} {axis}" for axis, size in axes)
                raise InputError(path, f"is a hyperstack of {layout}; save one channel and one slice as a stack")
            if series.is_truncated:  # past 4 GB, ImageJ writes a header for the first page only
                self._planes = series.asarray(out="memmap").reshape(-1, *self._first.shape)
        self._pages = [] if self._planes is not None else [p.index for p in file.pages if p.shape == self._first.shape]
        if len(self) < (file.imagej_metadata or {}).get("images", 0) // self._first.samplesperpixel:
            raise InputError(path, _TRUNCATED)

    def __len__(self) -> int:
        return len(self._pages if self._planes is None else self._planes)

    @property
    def fps(self) -> float | None:
        """From ImageJ's frame interval. Its "fps" is only the speed at which it animates."""
        facts = self._file.imagej_metadata or {}
        seconds = facts.get("finterval", 0) * _SECONDS_IN.get(facts.get("tunit", "sec"), 0)
        return 1 / seconds if 0 < seconds < math.inf else None

    def pixels(self, number: int) -> np.ndarray:
        """A frame, grey or RGB, in the type that it is stored in."""
        import tifffile

        page = self._first if self._planes is not None else self._file.pages[self._pages[number]].aspage()
        if self._planes is not None:
            pixels = np.asarray(self._planes[number])
        elif page.compression in tifffile.TIFF.DECOMPRESSORS:
            pixels = page.asarray(maxworkers=1)
        elif page.samplesperpixel > 1 and page.bitspersample > 8:
            raise InputError(self._path, "compressed colour of more than 8 bits needs: pip install imagecodecs")
        else:
            return self._through_pillow(self._pages[number])
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and pixels.dtype == np.uint8:
            return (page.colormap.T >> 8).astype(np.uint8)[pixels]
        return _without_alpha(pixels)

    def _through_pillow(self, page: int) -> np.ndarray:
        """For LZW and JPEG, tifffile needs the large imagecodecs package."""
        from PIL import Image

        if not hasattr(self, "_image"):
            self._image = Image.open(self._file.filehandle, formats=["TIFF"])
        self._image.seek(page)
        return _without_alpha(np.asarray(self._image.convert("RGB") if self._image.mode == "P" else self._image))


def _is_cut(file: Any) -> bool:
    """Whether the last page that can be read points to another, or its pixels run past the end."""
    last, handle = file.pages[len(file.pages) - 1], file.filehandle
    handle.seek(file.pages.next_page_offset)
    (following,) = struct.unpack(file.tiff.offsetformat, handle.read(file.tiff.offsetsize).ljust(file.tiff.offsetsize))
    return bool(following >= handle.size - 8 or last.dataoffsets[-1] + last.databytecounts[-1] > handle.size)


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


@contextmanager
def open_stack(path: Path) -> Iterator[Stack]:
    """Errors inside the block name the file."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            yield Stack(path, file)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # what damage raises depends on where it lies
        raise InputError(path, f"not a TIFF file that can be read ({error})") from None


def is_stack(path: Path, *, at_least: int = 2) -> bool:
    """Whether it is a TIFF file with so many frames, or one of several that is cut."""
    if path.suffix.lower() not in TIFF_SUFFIXES or not path.is_file():
        return False
    import tifffile

    with suppress(Exception), tifffile.TiffFile(path) as file:  # FFmpeg will say what is wrong with it
        if (file.imagej_metadata or {}).get("images", 0) >= at_least:
            return True
        if len(file.pages) < at_least:
            return _is_cut(file) and sum(file.pages.first.databytecounts) < file.filehandle.size / 2
        return bool(file.pages[at_least - 1].shape == file.pages.first.shape)
    return False


def is_wide_tiff(path: Path) -> bool:
    """Whether it is a TIFF file of floating-point or 32-bit pixels, which FFmpeg does not read."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    import tifffile

    with suppress(Exception), tifffile.TiffFile(path) as file:
        return bool(file.pages.first.bitspersample > 16)
    return False


def first_page(path: Path) -> np.ndarray:
    with open_stack(path) as stack:
        return stack.pixels(0)
