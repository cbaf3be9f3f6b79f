"""Labels as ELAN's files, in its format EAF 3.0."""

import mimetypes
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kinetrace.data.annotations.columns import VIDEO_COLUMNS
from kinetrace.data.annotations.elan import POINT_MILLISECONDS
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import SEAL, check_replaceable, sealed
from kinetrace.report.scored_video import ScoredVideo, distinct_names, note_lost
from kinetrace.text import printable

_DOCUMENT = {
    "AUTHOR": "",
    "DATE": "2000-01-01T00:00:00Z",  # the schema asks for one, and the same labels should give the same file
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_TYPE = "default-lt"

_Tiers = dict[tuple[str, str], list[tuple[int, int, str]]]


def elan_paths(videos: Sequence[ScoredVideo], output: Path) -> list[Path]:
    """For several videos, "study.eaf" stands for a folder "study" with a file for each."""
    if len(videos) == 1:
        return [output]
    return [
        output.with_suffix("") / (re.sub(r'^\.|[<>:"|?*\0-\x1f]', "_", name) + ".eaf")
        for name in distinct_names(videos)
    ]


def write_elan(videos: Sequence[ScoredVideo], output: Path, paths: Sequence[Path] | None = None) -> list[Path]:
    """`paths` take the place of the `elan_paths`."""
    paths = list(paths or elan_paths(videos, output))
    for path in paths:
        check_replaceable(path, "file for ELAN")
    note_lost(videos, output, ["subject", "tier"])
    for video, path in zip(videos, paths, strict=True):
        root = _document(video, path.parent)
        indent(root, "    ")
        with replacing(path) as file:
            file.write(sealed(tostring(root, "UTF-8", xml_declaration=True) + f"\n<!-- {SEAL} -->\n".encode()))
    return paths


def _document(video: ScoredVideo, folder: Path) -> Element:
    root, tiers = Element("ANNOTATION_DOCUMENT", _DOCUMENT), _tiers(video)
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _media(video, folder))
    properties = {name: video.shared(column) for name, column in VIDEO_COLUMNS.items()}
    for name, value in (properties | {"lastUsedAnnotationId": str(len(video.entries))}).items():
        if value:
            SubElement(header, "PROPERTY", NAME=name).text = printable(value)
    times = [time for own in tiers.values() for start, end, _ in own for time in (start, end)]
    order, slots, count = SubElement(root, "TIME_ORDER"), {}, 0
    for number, index in enumerate(sorted(range(len(times)), key=times.__getitem__), 1):
        slots[index] = f"ts{number}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slots[index], TIME_VALUE=str(times[index]))
    for (name, subject), own in tiers.items():
        tier = SubElement(
            root, "TIER", {"PARTICIPANT": subject} if subject else {}, LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name
        )
        for _, _, label in own:
            ends = {"TIME_SLOT_REF1": slots[2 * count], "TIME_SLOT_REF2": slots[2 * count + 1]}
            count += 1
            aligned = SubElement(
                SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ends, ANNOTATION_ID=f"a{count}"
            )
            SubElement(aligned, "ANNOTATION_VALUE").text = label
    SubElement(root, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true")
    return root


def _media(video: ScoredVideo, folder: Path) -> dict[str, str]:
    """ELAN does not escape the characters of an address."""
    name = printable(video.name_from(folder).replace("\\", "/"))
    whole = printable(video.video.resolve().as_posix()) if isinstance(video.video, Path) else name
    media = {"MEDIA_URL": f"file:///{whole.lstrip('/')}", "MIME_TYPE": mimetypes.guess_type(name)[0] or "video/*"}
    is_relative = not re.match(r"/|\w+:", name)
    return media | (
        {"RELATIVE_MEDIA_URL": name if name.startswith(("./", "../")) else f"./{name}"} if is_relative else {}
    )


def _tiers(video: ScoredVideo) -> _Tiers:
    """By name and subject. Each class has its own, and more if its bouts overlap, which a tier's may not."""
    tiers: _Tiers = defaultdict(list)
    for start, end, cells in video.bouts():
        label, subject = printable(cells["label"]), printable(cells.get("subject", ""))
        name = first = printable(cells.get("tier", "")) or (f"{label}@{subject}" if subject else label)
        number = 1
        while tiers[name, subject] and tiers[name, subject][-1][1] > start:
            name = f"{first} ({(number := number + 1)})"
        tiers[name, subject].append((start, max(end, start + POINT_MILLISECONDS), label))
    return tiers
