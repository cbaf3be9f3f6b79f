"""Tables for a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from kinetrace.text import printable


def columns(rows: Sequence[Sequence[str]], *, numbers: bool = True) -> str:
    """Align cells without ever wrapping or cutting one. With `numbers`, all but the first go right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if numbers and column else cell + space

    return "\n".join("  ".join(padded(i, cell) for i, cell in enumerate(row)).rstrip() for row in rows)
