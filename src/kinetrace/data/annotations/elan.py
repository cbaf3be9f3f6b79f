"""ELAN's annotation format, EAF 2.7 to 3.0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NoReturn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kinetrace.data.annotations.columns import VIDEO_COLUMNS
from kinetrace.data.annotations.entries import Reading
from kinetrace.data.clips import Segment

POINT_MILLISECONDS = 1
"""ELAN has no point events, so its shortest annotation stands for one."""

_Spans = dict[str, tuple[float, float]]


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> NoReturn:
        raise ElementTree.ParseError("it has a DOCTYPE, which may declare entities; ELAN writes none")


def read_elan(reading: Reading, content: bytes) -> None:
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_NoEntities()))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise reading.error(f"its XML cannot be read: {error}") from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise reading.error(f"is XML of the kind <{root.tag}>, and only ELAN's can be read")
    try:
        _read_document(reading, root)
    except (KeyError, ValueError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else f"has a time that is no number ({error})"
        raise reading.error(f"is an ELAN file that {cause}") from None


def _read_document(reading: Reading, root: Element) -> None:
    media = sorted(root.iter("MEDIA_DESCRIPTOR"), key=lambda each: each.get("MIME_TYPE", "").startswith("audio"))
    names = [_media_name(each) for each in media if not each.get("MIME_TYPE", "").startswith("audio")]
    reading.note("only the first video gets the labels, and not", names[1:])
    shared = {"path": _media_name(media[0]) if media else ""}
    shared |= {
        VIDEO_COLUMNS[n]: each.text or ""
        for each in root.iter("PROPERTY")
        if (n := each.get("NAME", "")) in VIDEO_COLUMNS
    }
    origin, spans, blank = int(media[0].get("TIME_ORIGIN", 0)) if media else 0, _spans(root), []
    for tier in root.iter("TIER"):
        name, values = (
            tier.attrib["TIER_ID"],
            {each.attrib["ANNOTATION_ID"]: _value(each) for each in _annotations(tier)},
        )
        # A tier may be a class, whose annotations then need no text.
        own_label = re.sub(r"(@.*)?( \(\d+\))?$", "", name, count=1)
        is_class = "PARENT_REF" not in tier.attrib and set(values.values()) <= {"", own_label}
        cells = shared | {"subject": tier.get("PARTICIPANT", ""), "tier": "" if is_class else name}
        for key, value in values.items():
            place = f"tier {name!r}, annotation {key}"
            if not (value or is_class):
                blank.append(name)
            elif key not in spans:
                reading.faults.append(reading.error(f"{place} has no times"))
            else:
                start, end = spans[key]
                end = start if 0 <= end - start <= POINT_MILLISECONDS else end
                segment = Segment(round(start + origin) / 1000, round(end + origin) / 1000)
                reading.add(place, cells | {"label": value or own_label}, segment)
    reading.note(f"annotations with no text are left out, {len(blank):,} in all, in the tiers", dict.fromkeys(blank))


def _media_name(descriptor: Element) -> str:
    url = descriptor.get("RELATIVE_MEDIA_URL") or descriptor.get("MEDIA_URL", "")
    return re.sub(r"^file:(//)?(/(?=[A-Za-z]:|\.))?", "", url).removeprefix("./")


def _annotations(tier: Element) -> Iterator[Element]:
    return tier.iterfind("ANNOTATION/*")


def _value(annotation: Element) -> str:
    return " ".join(annotation.findtext("ANNOTATION_VALUE", "").split())


def _spans(root: Element) -> _Spans:
    """In milliseconds. What has no time of its own shares its parent's evenly, as ELAN draws it."""
    times = {s.attrib["TIME_SLOT_ID"]: float(int(v)) for s in root.iter("TIME_SLOT") if (v := s.get("TIME_VALUE"))}
    children, spans = defaultdict[str | None, list[Element]](list), _Spans()
    for tier in root.iter("TIER"):
        children[tier.get("PARENT_REF")].append(tier)
    tiers = children.pop(None, [])
    for tier in tiers:
        tiers += children.pop(tier.attrib["TIER_ID"], [])
        aligned = {
            each.attrib["ANNOTATION_ID"]: (each.attrib["TIME_SLOT_REF1"], each.attrib["TIME_SLOT_REF2"])
            for each in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
        }
        _spread_slots(times, dict(aligned.values()))
        spans |= {key: (times[a], times[b]) for key, (a, b) in aligned.items() if a in times and b in times}
        spans |= _referring(tier, spans)
    return spans


def _spread_slots(times: dict[str, float], following: dict[str, str]) -> None:
    for first in [slot for slot in following if slot in times]:
        chain = [following.pop(first)]
        while chain[-1] not in times and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if chain[-1] in times:
            step = (times[chain[-1]] - times[first]) / len(chain)
            times |= {slot: times[first] + number * step for number, slot in enumerate(chain[:-1], 1)}


def _referring(tier: Element, parents: _Spans) -> _Spans:
    following, spans = defaultdict[str, dict[str | None, str]](dict), _Spans()
    for each in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        following[each.attrib["ANNOTATION_REF"]][each.get("PREVIOUS_ANNOTATION")] = each.attrib["ANNOTATION_ID"]
    for parent in following.keys() & parents.keys():
        (start, end), own, key = parents[parent], following[parent], None
        step = (end - start) / len(own)
        for number in range(len(own)):
            if (key := own.pop(key, None)) is not None:
                spans[key] = (start + number * step, start + (number + 1) * step)
    return spans
