"""Reading what users wrote, and writing so that no target is left half written."""

import io
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import InputError, KinetraceError

_DRAFTS = f".{'[0-9a-f]' * 32}.partial"
_ABANDONED_SECONDS = 24 * 3600

_open_drafts: set[Path] = set()


class UnwritableError(KinetraceError):
    """A file cannot be written. The cache can do without it; an output cannot."""


@contextmanager
def replacing(path: Path, *, durable: bool = True, claim: Callable[[], Path] | None = None) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place if the block ends well and is removed if not.

    A `durable` one is on the disk by then, so that a power cut too leaves the old file or the new. `claim` is asked
    at the last moment for the place that it is to take.
    """
    with _draft(path) as draft:
        with draft.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(claim() if claim else path)


def check_writable(path: Path) -> None:
    """Fail now, not after an hour's work, if `path` cannot be written."""
    remove_abandoned(path.parent)
    with _draft(path) as draft:
        draft.write_bytes(b"\0")


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        if path.exists() and not path.is_file():
            raise UnwritableError(f"{path}: cannot be written (it is {'a folder' if path.is_dir() else 'not a file'})")
        path.parent.mkdir(parents=True, exist_ok=True)
        _open_drafts.add(draft)
        yield draft
    except OSError as error:
        raise UnwritableError(f"{path}: cannot be written ({error.strerror})") from error
    finally:
        with suppress(OSError):
            draft.unlink()
        _open_drafts.discard(draft)


@contextmanager
def scratch_folder(inside: Path | None = None) -> Iterator[Path]:
    """A temporary folder that `remove_drafts` removes too."""
    with tempfile.TemporaryDirectory(prefix=".kinetrace-", dir=inside) as name:
        _open_drafts.add(Path(name))
        try:
            yield Path(name)
        finally:
            _open_drafts.discard(Path(name))


def remove_drafts() -> None:
    """Remove what this process is writing, before it ends abruptly."""
    for draft in _open_drafts.copy():
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def remove_abandoned(folder: Path, seconds: float = _ABANDONED_SECONDS) -> None:
    """Remove the drafts that killed runs left behind."""
    with suppress(OSError):
        for draft in folder.glob(_DRAFTS):
            if draft.stat().st_mtime < time.time() - seconds:
                draft.unlink()


def read_bytes(path: Path, *, max_bytes: int) -> bytes:
    """A file that a user gave."""
    try:
        with path.open("rb") as file:
            content = b"" if (size := os.fstat(file.fileno()).st_size) > max_bytes else file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None
    if max(size, len(content)) > max_bytes:
        raise InputError(path, f"larger than the limit of {max_bytes / 1e6:g} MB")
    return content


def read_text(path: Path, *, max_bytes: int) -> str:
    """A UTF-8 file that a user wrote, with its line ends made uniform."""
    try:
        return io.StringIO(read_bytes(path, max_bytes=max_bytes).decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError:
        raise InputError(path, "not UTF-8 text; save it as UTF-8") from None
