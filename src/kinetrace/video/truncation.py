"""Whether a file was cut off. FFmpeg plays such a file up to the cut without complaint.

Sizes are compared, not frame counts, which are often wrong in files that are whole.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import InputError

_NO_CLAIM = 0
_AVI_HEADER_BYTES = 100_000


def check_whole(path: Path) -> None:
    """Refuse a file that is shorter than it declares, unless it is an unfinished recording."""
    if path.exists() and not path.is_file():
        raise InputError(path, "not a regular file")
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            raise InputError(path, "the file is empty")
        declared = _declared_size(file, size)
    if declared > size:
        raise InputError(path, f"the file is truncated: it has {size:,} bytes and needs at least {declared:,}")


def is_unfinished(path: Path) -> bool:
    """A fragmented MP4 that stops inside a fragment. The format is made to be played up to there."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        end, fragmented = _end_of_boxes(file, size)
    return fragmented and end > size


def _declared_size(file: BinaryIO, size: int) -> int:
    head = file.read(128)
    if head[:4] == b"RIFF":
        return max(_end_of_riff_chunks(file, size), _end_of_avi_index(file))
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"jP  "):
        end, fragmented = _end_of_boxes(file, size)
        return _NO_CLAIM if fragmented else end
    if head[:4] == b"\x1a\x45\xdf\xa3":
        return _end_of_matroska(head)
    if head[:4] == b"GIF8" and len(head) > 12:
        return _end_of_gif(file, head)
    return _NO_CLAIM


def _end_of_riff_chunks(file: BinaryIO, size: int) -> int:
    """An OpenDML AVI is a row of RIFF chunks, of about a gigabyte each."""
    start, declared = 0, _NO_CLAIM
    while start < size:
        file.seek(start)
        header = file.read(8)
        length = int.from_bytes(header[4:], "little")
        if header[:4] != b"RIFF" or length in (0, 0xFFFFFFFF):
            break
        declared = start + length  # without the chunk's own header, which some writers count
        start += 8 + length + length % 2
    return declared


def _end_of_avi_index(file: BinaryIO) -> int:
    """An OpenDML header says where each chunk's index lies, so it shows that whole chunks are missing."""
    file.seek(0)
    header = file.read(_AVI_HEADER_BYTES).partition(b"movi")[0]
    start = header.find(b"indx") + 8
    if start < 8 or len(header) < start + 24:
        return _NO_CLAIM
    words, _, kind, count = struct.unpack_from("<HBBI", header, start)
    entries = header[start + 24 :][: 16 * count]
    if (words, kind, len(entries)) != (4, 0, 16 * count):
        return _NO_CLAIM
    return max((offset for offset, _, _ in struct.iter_unpack("<QII", entries)), default=_NO_CLAIM)


def _end_of_boxes(file: BinaryIO, size: int) -> tuple[int, bool]:
    """Where an MP4's last box ends, and whether the file is in fragments."""
    end, fragmented = 0, False
    while end + 8 <= size:
        file.seek(end)
        header = file.read(16)
        length, name = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8 or (end + length > size and name not in (b"moov", b"mdat", b"moof")):
            return _NO_CLAIM, fragmented  # a box that runs to the end, or a camera maker's trailer
        end, fragmented = end + length, fragmented or name == b"moof"
    return end, fragmented


def _end_of_matroska(head: bytes) -> int:
    segment = head.find(b"\x18\x53\x80\x67")
    if not 0 < segment < len(head) - 12:
        return _NO_CLAIM
    digits = 9 - head[segment + 4].bit_length()
    unknown = (1 << 7 * digits) - 1  # written by live recorders
    length = int.from_bytes(head[segment + 4 : segment + 4 + digits]) & unknown
    return _NO_CLAIM if length == unknown else segment + 4 + digits + length


def _end_of_gif(file: BinaryIO, head: bytes) -> int:
    """Where the last extension or image ends. What follows that is no part of the GIF."""

    def skip_colours(flags: int) -> None:
        if flags & 0x80:
            file.seek(6 << (flags & 7), os.SEEK_CUR)

    file.seek(13)
    skip_colours(head[10])
    while (kind := file.read(1)) in (b"!", b","):
        if kind == b",":
            skip_colours(int.from_bytes(file.read(9)[8:]))
        file.seek(1, os.SEEK_CUR)
        while (length := file.read(1)) != b"\0":
            if not length:
                return file.tell() + 1
            file.seek(length[0], os.SEEK_CUR)
    return file.tell()
