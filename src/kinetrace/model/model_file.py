"""The model file: arrays in safetensors, with JSON metadata and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from kinetrace import __version__
from kinetrace.errors import InputError
from kinetrace.model.migration import facts_from_format_1, from_format_1
from kinetrace.trajectories.settings import VERSION

FORMAT = 2
_KEY = "kinetrace"


def model_file_content(facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    stamped = {"format": FORMAT, "extractor_version": VERSION, "written_by": __version__, **facts}
    stamped["sha256"] = _checksum(stamped, packed)
    return safetensors.numpy.save(packed, {_KEY: _json(stamped)})


def read_model_file(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if not path.is_file():
        raise InputError(path, "is not a model file" if path.exists() else "no such file or folder")
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(_KEY)
            if text is None:
                raise InputError(path, "is a safetensors file, but not a kinetrace model")
            facts = json.loads(text)
            if facts["format"] > FORMAT or facts["extractor_version"] > VERSION:
                raise InputError(
                    path, f"was written by a newer kinetrace than this one, {__version__}; upgrade to use it"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if facts.pop("sha256") != _checksum(facts, arrays):
            raise InputError(path, "the model is damaged: its checksum does not match")
    except (SafetensorError, LookupError, TypeError, ValueError):
        raise InputError(path, "not a kinetrace model, or a damaged or truncated one") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror or error})") from None
    return (facts_from_format_1(facts), from_format_1(arrays)) if facts["format"] == 1 else (facts, arrays)


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Undo `prefixed`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _json(facts: Mapping[str, Any]) -> str:
    return json.dumps(facts, sort_keys=True, default=lambda number: number.item())


def _checksum(facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(_json(facts).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
