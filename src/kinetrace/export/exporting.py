"""The `export` verb: a model as one ONNX network."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Unpack

from kinetrace import __version__
from kinetrace.channels.base import Needs
from kinetrace.checks import check_suffix
from kinetrace.errors import KinetraceError
from kinetrace.execution.files import check_writable, replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.networks.loading import load_backbone, single_threaded_networks

_log = logging.getLogger("kinetrace")

_MOST_BYTES = 2**31 - 2**26  # ONNX's limit for one file, less room for the graph


def export_onnx(model: Model | PathLike, output: PathLike, **options: Unpack[RunOptions]) -> None:
    """Write a model of "backbone" or "hallucinate" as one network, which needs nothing but an ONNX runtime.

    Its input "frames" is one clip: uint8 RGB of shape (time, height, width, 3), of any size, at the model's rate.
    Its output "probabilities" has a value for each class. Its metadata has "classes", "fps", "multi_label" and
    "min_frames", and with a crop "crop" and "crop_frame", each as JSON.

    Parameters
    ----------
    model
        A model, or its file.
    output
        The .onnx file to write. It replaces only an earlier export.
    **options
        The `RunOptions`.

    Raises
    ------
    KinetraceError
        If the model needs trajectories, flow or a detector to predict, or the export extra is missing.

    Examples
    --------
    >>> kinetrace.export_onnx("model.safetensors", "model.onnx")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    kinetrace.errors.KinetraceError: ... cannot be exported: it tracks points to predict, ...
    """
    model, output = as_model(model), Path(output)
    if obstacle := _obstacle(model):
        raise KinetraceError(f"a model of {model.recipe.method} cannot be exported: {obstacle}")
    check_suffix(output, [".onnx"])
    check_replaceable(output, "network")
    check_writable(output)
    if not all(map(find_spec, ("torch", "transformers", "onnxscript"))):
        raise KinetraceError('exporting needs the export extra: in a clone of kinetrace, run pip install ".[export]"')
    from kinetrace.export.graph import to_onnx

    settings, runtime = model.recipe.for_prediction.backbone, runtime_for(model.recipe, options)
    assert settings
    backbone = load_backbone(settings, replace(runtime, device="cpu"))[0]
    size = sum(4 * each.numel() for each in backbone.network.parameters())
    if size + sum(each.nbytes for each in model.head.arrays().values()) > _MOST_BYTES:
        raise KinetraceError("this model's networks are larger than the 2 GB that one ONNX file can hold")
    if settings.scaler != "exact":
        _log.warning(
            "this model resizes frames with FFmpeg, and a network cannot. Its probabilities will differ a little, "
            "unless frames are given at %d×%d; one that is trained anew has no such difference",
            *[settings.side] * 2,
        )
    for _ in runtime.progress([None], "Exporting", 1):
        with single_threaded_networks(), _quiet("torch.onnx", "onnxscript", "onnx_ir"):
            network = to_onnx(model, backbone)
    _describe(network, model)
    with replacing(output) as file:
        file.write(network.SerializeToString())


def _obstacle(model: Model) -> str | None:
    backbone = model.recipe.for_prediction.backbone
    if Needs.TRAJECTORIES in model.recipe.preset.needs or backbone is None:
        return "it tracks points to predict, which a network cannot; train with --method hallucinate or backbone"
    if backbone.flow:
        return 'it computes optical flow to predict; train without, or hallucinate it as the stream "off"'
    return "it crops around people, whom a separate detector finds" if backbone.crop == "person" else None


def _describe(network: Any, model: Model) -> None:
    """Add the model's facts, and drop the exporter's notes, which name files on this machine."""
    analysis, graph = model.recipe.for_prediction, network.graph
    for part in (network, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    facts = {
        "classes": model.classes,
        "fps": analysis.video.fps,
        "multi_label": model.multi_label,
        "min_frames": analysis.tracker.length + 1,
    } | ({"crop": analysis.video.crop, "crop_frame": analysis.video.crop_frame} if analysis.video.crop else {})
    for key, value in facts.items():
        network.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    del graph.value_info[:]  # it has the exporter's names for the axes
    for axis, name in zip(graph.input[0].type.tensor_type.shape.dim, ("time", "height", "width"), strict=False):
        axis.dim_param = name
    network.producer_name, network.producer_version = "kinetrace", __version__


@contextmanager
def _quiet(*names: str) -> Iterator[None]:
    loggers = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
