"""Public benchmarks, read from their own layout and annotation files."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from kinetrace.checks import check_choice
from kinetrace.data.benchmarks.base import Benchmark, Download
from kinetrace.data.benchmarks.charades import CHARADES
from kinetrace.data.benchmarks.hmdb51 import HMDB51
from kinetrace.data.benchmarks.kth import KTH
from kinetrace.data.benchmarks.mpii import MPII
from kinetrace.data.benchmarks.ucf50 import UCF50
from kinetrace.data.benchmarks.ucf101 import UCF101
from kinetrace.data.benchmarks.ut_interaction import UT_INTERACTION
from kinetrace.data.benchmarks.yup import YUP
from kinetrace.data.clips import Dataset

BENCHMARKS: dict[str, Benchmark] = {
    "kth": KTH,
    "ucf50": UCF50,
    "ucf101": UCF101,
    "hmdb51": HMDB51,
    "yup++": YUP,
    "mpii": MPII,
    "charades": CHARADES,
    "ut-interaction": UT_INTERACTION,
}


@dataclass(frozen=True)
class Holdings:
    """What a folder has of a benchmark.

    Attributes
    ----------
    listed
        The clips of the chosen splits.
    missing
        Their videos that are not there.
    shortfalls
        In what ways this is less than the whole benchmark.
    """

    listed: Dataset
    missing: list[Path]
    shortfalls: list[str]

    @property
    def present(self) -> Dataset:
        missing = set(self.missing)
        return self.listed.where(path not in missing for path in self.listed.paths)


def read_benchmark(name: str, root: Path, *, annotations: Path | None = None, split: str | None = None) -> Holdings:
    check_choice("benchmark", name := name.casefold(), BENCHMARKS)
    benchmark, shortfalls = BENCHMARKS[name], []
    whole = Dataset(tuple(benchmark.read(Download(root, annotations))), root, benchmark=name)
    splits = list(dict.fromkeys(each for clip in whole.clips for each, _ in clip.roles))
    sets = max(math.ceil(len(splits) / benchmark.splits), 1)
    counts = [("clips", len(whole), sets * benchmark.clips), ("splits", len(splits), sets * benchmark.splits)]
    for what, count, full in [*counts, ("classes", len(whole.classes), benchmark.classes)]:
        if count < full or (count > full and what == "classes"):
            shortfalls.append(f"{count:,} {what} are listed, where it has {full:,}")
    if split is not None:
        check_choice("split", split, splits)
        shortfalls += [f"only split {split} of {len(splits)} was asked for"] * (len(splits) > 1)
    chosen = (replace(c, roles=tuple(role for role in c.roles if split in (None, role[0]))) for c in whole.clips)
    listed = replace(whole, clips=tuple(clip for clip in chosen if clip.roles))
    videos = listed.by_video()
    if missing := [path for path in videos if not path.exists()]:
        shortfalls.append(f"{len(missing):,} of {len(videos):,} videos are missing")
    return Holdings(listed, missing, shortfalls)
