"""What the page is told, as plain data. `page/types.d.ts` has the same shapes."""

from typing import Any

import numpy as np

from kinetrace.data.clips import class_named
from kinetrace.data.spans import total, union, without
from kinetrace.labelling.learning.checking import LEAST_CHECKS
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.labelling.study import Study
from kinetrace.text import printable
from kinetrace.timelines.agreement import spans_of
from kinetrace.timelines.intervals import Limits, find_intervals

_MOST_NOTICES = 50
_SLIVER_SECONDS = 0.15  # a cell seldom ends where a user's bout does


def overview(study: Study) -> dict[str, Any]:
    results, loop, preparer, table = study.results, study.loop, study.preparer, study.labels.table
    return {
        "type": "overview",
        "table": printable(table.path),
        "folder": printable(table.folder),
        "unreadable": printable(study.labels.unreadable),
        "overwritten": study.labels.overwritten,
        "backup": printable(table.backup or ""),
        "classes": study.labels.classes.names,
        "hasOverlaps": study.labels.has_overlaps,
        "allowsOverlaps": study.labels.allows_overlaps,
        "recordings": list(map(_entry, study.recordings)),
        "tracking": preparer.tracking.is_busy,
        "describing": preparer.describing.is_busy,
        "learning": loop.learning.is_busy,
        "suggests": any(each.judgement for each in study.recordings),
        "hasSavedModel": study.model is not None,
        "checks": loop.checks,
        "leastChecks": LEAST_CHECKS,
        "figures": loop.figures,
        "saving": {"step": results.step, "share": round(results.share, 2)} if results.chore.is_busy else None,
        "written": results.written,
        "leftOut": list(map(printable, dict.fromkeys(results.left_out[:_MOST_NOTICES]))),
        "outdated": results.is_outdated,
        "saveError": printable(results.error),
        "notices": list(map(printable, study.notices.texts[-_MOST_NOTICES:])),
    }


def _entry(recording: OpenRecording) -> dict[str, Any]:
    video, marks = recording.video, recording.marks
    return {
        "name": recording.name,
        "seconds": video.index and video.index.clock.recorded_seconds,
        "labelled": total(marks.scoring.known) if marks else 0,
        "read": round(video.read, 2),
        "ready": recording.cells is not None,
        "error": printable(video.error.cause) if video.error else "",
    }


def lanes(study: Study, number: int) -> dict[str, Any]:
    """Of a recording that is open. What the model says where the user has spoken is no suggestion, but a `guess`."""
    recording = study.recordings[number]
    index, marks, judgement = recording.video.index, recording.marks, recording.judgement
    assert index
    assert marks
    suggestions, guesses = [], []
    if judgement:
        found, scoring = find_intervals(judgement.scores, Limits.of(judgement.scores.actions)), marks.scoring
        for action in judgement.scores.actions:
            if name := class_named(action, study.labels.classes.names):
                own = union([*marks.scored, *scoring.bouts.get(name, ())])
                spans = spans_of(found, action)
                unscored = without(spans, scoring.known if judgement.scores.exclusive else own).round(3)
                suggestions += [(name, *span) for span in unscored[np.diff(unscored)[:, 0] > _SLIVER_SECONDS].tolist()]
                guesses += [(name, *span) for span in spans.tolist()]
    return {
        "type": "lanes",
        "recording": number,
        "duration": index.clock.duration,
        "gaps": index.clock.gaps.tolist(),
        "bouts": marks.bouts,
        "scored": marks.scored.tolist(),
        "suggestions": suggestions,
        "guesses": guesses,
        "judged": judgement is not None,
        "faults": list(map(printable, marks.faults[:_MOST_NOTICES])),
    }
