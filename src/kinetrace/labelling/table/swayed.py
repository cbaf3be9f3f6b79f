"""Where labels came from suggestions. No check may lie there, or the model would be measured against itself."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from kinetrace.data.annotations.sheets import MAX_BYTES
from kinetrace.data.spans import union
from kinetrace.errors import InputError
from kinetrace.execution.files import read_bytes, replacing
from kinetrace.video.regions import Viewport

_Spans = dict[str, list[tuple[float, float]]]


class Swayed:
    """The spans lie in a file, by their videos' names."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spans = self._read()

    def of(self, viewport: Viewport) -> np.ndarray:
        return union(self._spans.get(_name(viewport), ()))

    def add(self, viewport: Viewport, spans: Sequence[tuple[float, float]]) -> None:
        self._spans = self._read()
        self._spans[_name(viewport)] = union([*self.of(viewport), *spans]).tolist()
        with replacing(self._path) as file:
            file.write(msgspec.json.encode(self._spans))

    def _read(self) -> _Spans:
        if not self._path.exists():
            return {}
        try:
            return msgspec.json.decode(read_bytes(self._path, max_bytes=MAX_BYTES), type=_Spans)
        except msgspec.DecodeError as error:
            raise InputError(self._path, f"is damaged ({error}); remove it") from None


def _name(viewport: Viewport) -> str:
    return ascii(str(Viewport(Path(viewport.path.absolute().name), viewport.box)))[1:-1]
