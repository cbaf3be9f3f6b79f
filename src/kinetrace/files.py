"""Reading what users wrote, and writing so that no target is left half written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import InputError, KinetraceError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place if the block ends well and is removed if not."""
    with _draft(path) as draft:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)


def check_writable(path: Path) -> None:
    """Fail now, not after an hour's work, if `path` cannot be written."""
    with _draft(path) as draft:
        draft.touch()


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = path.parent / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
    try:
        if path.exists() and not path.is_file():
            raise KinetraceError(f"{path}: cannot be written (it is {'a folder' if path.is_dir() else 'not a file'})")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise KinetraceError(f"{path}: cannot be written ({error.strerror})") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def read_text(path: Path, *, max_bytes: int) -> str:
    """A UTF-8 file that a user wrote, with its line ends made uniform."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(path, f"larger than the limit of {max_bytes / 1e6:g} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(path, "not UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')") from None
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None
