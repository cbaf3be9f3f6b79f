"""Cache keys from a video's content."""

import hashlib
import json
from pathlib import Path

from kinetrace.errors import InputError
from kinetrace.video.finding import frame_files


def content_key(path: Path, settings: object) -> str:
    """The key of what is computed from a file, or a folder of frames, under some JSON-like settings."""
    digest = hashlib.sha256(json.dumps(settings, default=float).encode())
    try:
        for part in frame_files(path) if path.is_dir() else [path]:
            if part.is_file():  # anything else is refused, with its cause, when it is opened as a video
                with part.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None
    return digest.hexdigest()[:40]
