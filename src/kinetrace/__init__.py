"""Learn to recognise actions in video clips, long recordings and live streams.

`train` makes a `Model`, `load` reads one back, and `evaluate` says how good a method is.
`timeline` says what happens when in a recording, and `watch` as it happens.
`extract_trajectories` gives improved dense trajectories, and `kinetrace.encoding` the encoders.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinetrace.errors import InputError, KinetraceError

if TYPE_CHECKING:
    from kinetrace.conversion.converting import convert
    from kinetrace.data.annotations.entries import AnnotationFile
    from kinetrace.data.clips import Clip, Dataset
    from kinetrace.data.reading import read_dataset
    from kinetrace.evaluation.comparison import Comparison, compare
    from kinetrace.evaluation.evaluating import evaluate
    from kinetrace.evaluation.results import Evaluation
    from kinetrace.execution.runtime import RunOptions
    from kinetrace.explanation.explaining import Explanation, explain
    from kinetrace.export.exporting import export_onnx
    from kinetrace.export.extracting import extract
    from kinetrace.inspection.facts import info
    from kinetrace.live.events import Event
    from kinetrace.live.stream import Stream
    from kinetrace.live.watching import watch
    from kinetrace.model.classifier import VideoClassifier
    from kinetrace.model.model import Model, Prediction, load
    from kinetrace.model.options import Options
    from kinetrace.model.training import train
    from kinetrace.report.explanation_video import draw_explanation
    from kinetrace.report.page import write_report
    from kinetrace.report.timeline_video import draw_timeline
    from kinetrace.report.tracking_video import draw_trajectories
    from kinetrace.timelines.results import Timeline
    from kinetrace.timelines.timeline import timeline, timeline_many
    from kinetrace.trajectories.extraction import Trajectories, extract_trajectories, stream_trajectories
    from kinetrace.trajectories.settings import TrackerSettings
    from kinetrace.trajectories.text_input import read_trajectories
    from kinetrace.video.framing import VideoSettings

__version__ = "0.1.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "conversion.converting": ("convert",),
    "data.annotations.entries": ("AnnotationFile",),
    "data.clips": ("Clip", "Dataset"),
    "data.reading": ("read_dataset",),
    "execution.runtime": ("RunOptions",),
    "model.classifier": ("VideoClassifier",),
    "model.options": ("Options",),
    "evaluation.comparison": ("Comparison", "compare"),
    "evaluation.evaluating": ("evaluate",),
    "evaluation.results": ("Evaluation",),
    "timelines.results": ("Timeline",),
    "timelines.timeline": ("timeline", "timeline_many"),
    "explanation.explaining": ("Explanation", "explain"),
    "export.exporting": ("export_onnx",),
    "export.extracting": ("extract",),
    "inspection.facts": ("info",),
    "live.events": ("Event",),
    "live.stream": ("Stream",),
    "live.watching": ("watch",),
    "model.model": ("Model", "Prediction", "load"),
    "model.training": ("train",),
    "report.explanation_video": ("draw_explanation",),
    "report.page": ("write_report",),
    "report.timeline_video": ("draw_timeline",),
    "report.tracking_video": ("draw_trajectories",),
    "trajectories.extraction": ("Trajectories", "extract_trajectories", "stream_trajectories"),
    "trajectories.text_input": ("read_trajectories",),
    "trajectories.settings": ("TrackerSettings",),
    "video.framing": ("VideoSettings",),
}

__all__ = [
    "AnnotationFile",
    "Clip",
    "Comparison",
    "Dataset",
    "Evaluation",
    "Event",
    "Explanation",
    "InputError",
    "KinetraceError",
    "Model",
    "Options",
    "Prediction",
    "RunOptions",
    "Stream",
    "Timeline",
    "TrackerSettings",
    "Trajectories",
    "VideoClassifier",
    "VideoSettings",
    "compare",
    "convert",
    "draw_explanation",
    "draw_timeline",
    "draw_trajectories",
    "evaluate",
    "explain",
    "export_onnx",
    "extract",
    "extract_trajectories",
    "info",
    "load",
    "read_dataset",
    "read_trajectories",
    "stream_trajectories",
    "timeline",
    "timeline_many",
    "train",
    "watch",
    "write_report",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"kinetrace.{module}"), name)
    raise AttributeError(f"module 'kinetrace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
