"""CSV files in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from kinetrace.errors import KinetraceError
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import REGION_COLUMNS
from kinetrace.video.regions import Box


def write_csv(path: Path, rows: Iterable[Iterable[object]], *, keep_other: bool = False) -> None:
    """With `keep_other`, a file that holds anything else is not replaced: labels show no sign of having been edited."""
    with replacing(path) as file:
        write_rows(file, rows)
        if keep_other and path.exists() and path.read_bytes() not in (b"", Path(file.name).read_bytes()):
            raise KinetraceError(
                f"{path}: holds other labels, and will not be overwritten; give another name, or remove it"
            )


def write_rows(file: BinaryIO, rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    text.detach().flush()


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not re.fullmatch(r"-\d+(\.\d+)?", str(cell)) else cell


def region_columns(areas: Iterable[Box | None]) -> Sequence[str]:
    return REGION_COLUMNS if any(areas) else ()


def region_cells(name: str | None, area: Box | None) -> Sequence[object]:
    """With these, a table of results that has been corrected can be trained on."""
    return (name or "", *area) if area else ()
