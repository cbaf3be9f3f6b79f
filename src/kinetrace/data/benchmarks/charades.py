"""Charades (Sigurdsson et al., 2016): whole videos with several labels, or none. Its intervals play no part."""

import csv
import io
import re

from kinetrace.data.benchmarks.base import Benchmark, Download, parsed_lines, text_of
from kinetrace.data.clips import Clip
from kinetrace.errors import InputError


def _read(download: Download) -> list[Clip]:
    names = {line[1]: line[0] for line in parsed_lines(download.files("Charades_v1_classes.txt")[0], r"(c\d+) .+")}
    clips = []
    for side in ("train", "test"):
        file = download.files(f"Charades_v1_{side}.csv")[0]
        rows = csv.DictReader(io.StringIO(text_of(file)))
        try:
            for row in rows:
                labels = tuple(sorted({names[code] for code in re.findall(r"c\d+", row["actions"])}))
                clips.append(Clip(download.video(f"{row['id']}.mp4"), labels, row["subject"], roles=(("test", side),)))
        except (KeyError, TypeError, csv.Error):
            raise InputError(file, f"line {rows.line_num} is not as in the published file") from None
    return clips


CHARADES = Benchmark(_read, "mean_average_precision", clips=9848, classes=157, splits=1)
