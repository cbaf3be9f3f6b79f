"""What the page may ask for. Each request's `type` is the name of its class, and its answer repeats its `id`."""

from typing import Annotated, TypeAlias

import msgspec

from kinetrace.labelling.table.edits import Edit

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class _Request(msgspec.Struct, tag=True, rename="camel"):
    id: _Count


class Open(_Request):
    recording: _Count


class Frame(_Request):
    recording: _Count
    seconds: float
    step: int
    size: _Count


class EditLabels(_Request):
    recording: _Count
    edit: Edit


class Undo(_Request):
    pass


class Redo(_Request):
    pass


class Next(_Request):
    pass


class AddClass(_Request):
    name: str


class RenameClass(_Request):
    name: str
    new_name: str


class RemoveClass(_Request):
    name: str


class AllowOverlaps(_Request):
    allowed: bool


class Restore(_Request):
    """The edits that another program has overwritten."""


class AcceptFile(_Request):
    """In place of those."""


class Save(_Request):
    tables: bool
    bin_seconds: float | None = None


Request: TypeAlias = (
    Open
    | Frame
    | EditLabels
    | Undo
    | Redo
    | Next
    | AddClass
    | RenameClass
    | RemoveClass
    | AllowOverlaps
    | Restore
    | AcceptFile
    | Save
)
