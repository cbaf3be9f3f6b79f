"""Labelled clips whose features are at hand."""

from dataclasses import dataclass, field, fields
from typing import Self

from kinetrace.data.clips import Clip, Dataset
from kinetrace.features.selection import Selection


@dataclass(frozen=True)
class Example(Clip):
    """A clip's labels and group, with its selection."""

    selection: Selection = field(kw_only=True, compare=False, repr=False)

    @classmethod
    def of(cls, clip: Clip, video: Selection) -> Self:
        """From the whole of the clip's video. A segment must be in seconds."""
        return cls(**_as_clip(clip), selection=video.segment(*clip.span) if clip.segment else video)

    @property
    def clip(self) -> Clip:
        """Without the features."""
        return Clip(**_as_clip(self))


def _as_clip(clip: Clip) -> dict:
    return {each.name: getattr(clip, each.name) for each in fields(Clip)}


@dataclass(frozen=True)
class Examples(Dataset):
    clips: tuple[Example, ...]

    @property
    def selections(self) -> list[Selection]:
        return [example.selection for example in self.clips]

    def long_enough(self) -> Self:
        return self.where(not selection.too_short for selection in self.selections)
