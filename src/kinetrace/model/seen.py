"""What a model remembers of its training footage, so that a test can avoid it. It keeps no names and no pictures."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.features.footage import Footage, without_copies
from kinetrace.features.summary import Summary
from kinetrace.video.origin import Origin
from kinetrace.video.signature import Signature

_KEPT_MOMENTS = 16


@dataclass(frozen=True, eq=False)
class Seen:
    """The stretches, a few moments of each video's signature, and which part of which file it was."""

    footage: Sequence[Footage]
    signatures: Mapping[str, Signature]
    origins: Mapping[str, Origin]

    @classmethod
    def of(cls, footage: Sequence[Footage], videos: Iterable[Summary]) -> Self:
        by_name = {each.fingerprint: each for each in videos}
        signatures = {name: each.signature.sample(_KEPT_MOMENTS) for name, each in by_name.items()}
        return cls(footage, signatures, {name: each.origin for name, each in by_name.items() if each.origin})

    def with_more(self, more: "Seen") -> "Seen":
        signatures, origins = {**more.signatures, **self.signatures}, {**more.origins, **self.origins}
        return Seen([*self.footage, *more.footage], signatures, origins)

    def beside(self, footage: Sequence[Footage], videos: Iterable[Summary]) -> tuple[list[Footage], list[Footage]]:
        """Other footage and then this, both `without_copies`. This also counts for the regions that it overlaps."""
        others, by_file = {each.fingerprint: each for each in videos}, defaultdict[str, list[tuple[str, Origin]]](list)
        for name, each in others.items():
            if each.origin:
                by_file[each.origin.digest].append((name, each.origin))
        own = list(self.footage)
        for stretch in self.footage:
            if origin := self.origins.get(stretch.video):
                own += [
                    stretch._replace(video=name) for name, other in by_file[origin.digest] if origin.overlaps(other)
                ]
        signatures = {name: each.signature for name, each in others.items()}
        moved = without_copies([*footage, *own], {**signatures, **self.signatures, **signatures})
        return moved[: len(footage)], moved[len(footage) :]

    def arrays(self) -> dict[str, np.ndarray]:
        row_of = {each.video: row for row, each in enumerate(self.footage)}
        signatures = self.signatures.items()
        return {
            "fingerprints": np.array([list(bytes.fromhex(each.video)) for each in self.footage], np.uint8),
            "spans": np.array([(each.start, each.end) for each in self.footage], float),
            "signatures.index": np.array([(row_of[video], len(s.moments), s.length) for video, s in signatures]),
            "origins": np.frombuffer(json.dumps(self.origins, sort_keys=True).encode(), np.uint8),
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
        origins = json.loads(arrays["origins"].tobytes()) if "origins" in arrays else {}
        footage = [Footage(video, *span) for video, span in zip(videos, spans, strict=True)]
        return cls(footage, signatures, {video: Origin.of(each) for video, each in origins.items()})
