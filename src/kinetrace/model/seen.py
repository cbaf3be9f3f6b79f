"""What a model remembers of its training footage, so that a test can avoid it. It keeps no names and no pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.features.footage import Footage, without_copies
from kinetrace.video.signature import Signature

_KEPT_MOMENTS = 16


@dataclass(frozen=True, eq=False)
class Seen:
    """The stretches, and a few moments of each video's signature."""

    footage: Sequence[Footage]
    signatures: Mapping[str, Signature]

    @classmethod
    def of(cls, footage: Sequence[Footage], signatures: Mapping[str, Signature]) -> Self:
        return cls(footage, {video: each.sample(_KEPT_MOMENTS) for video, each in signatures.items()})

    def with_more(self, footage: Sequence[Footage], signatures: Mapping[str, Signature]) -> Self:
        return self.of([*self.footage, *footage], {**signatures, **self.signatures})

    def beside(
        self, footage: Sequence[Footage], signatures: Mapping[str, Signature]
    ) -> tuple[list[Footage], list[Footage]]:
        """Other footage and then this, both `without_copies`."""
        moved = without_copies([*footage, *self.footage], {**signatures, **self.signatures, **signatures})
        return moved[: len(footage)], moved[len(footage) :]

    def arrays(self) -> dict[str, np.ndarray]:
        row_of = {each.video: row for row, each in enumerate(self.footage)}
        signatures = self.signatures.items()
        return {
            "fingerprints": np.array([list(bytes.fromhex(each.video)) for each in self.footage], np.uint8),
            "spans": np.array([(each.start, each.end) for each in self.footage], float),
            "signatures.index": np.array([(row_of[video], len(s.moments), s.length) for video, s in signatures]),
            **Signature.join(list(self.signatures.values())).arrays("signatures"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        videos = [row.tobytes().hex() for row in arrays["fingerprints"]]
        spans = arrays["spans"].tolist() if "spans" in arrays else [(0.0, np.inf)] * len(videos)
        signatures, start = {}, 0
        for row, count, length in arrays.get("signatures.index", np.empty(0)).tolist():
            signatures[videos[row]] = Signature.from_arrays(arrays, "signatures", length)[start : start + count]
            start += count
        return cls([Footage(video, *span) for video, span in zip(videos, spans, strict=True)], signatures)
