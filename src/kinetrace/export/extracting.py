"""Features of many videos, written to a folder with one ``.npz`` for each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from kinetrace.channels.codebook import CodebookChannel
from kinetrace.channels.texture import Texture, textures_of
from kinetrace.checks import check_choice, check_range
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import check_writable
from kinetrace.execution.npz import Arrays
from kinetrace.execution.runtime import PathLike, Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.export.naming import Extracted, Output, name_outputs
from kinetrace.export.trajectories import export_trajectories
from kinetrace.features.analysis import Analysis
from kinetrace.features.inputs import expand
from kinetrace.features.pipeline import stream_features
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import Config, Options, note_unused, read_options, refuse_settings, runtime_for
from kinetrace.model.recipe import Recipe
from kinetrace.trajectories.texture import TextureSettings, contact_sheet
from kinetrace.video.clock import Clock, Grid, Length, frames_at, required_clock
from kinetrace.video.drawings import is_drawing
from kinetrace.video.writing import write_png


class _Kind(NamedTuple):
    """A kind of features: the method whose settings it reads, and the channel of a model that gives it, if one does."""

    method: str
    channel: str | None = None
    has_windows: bool = False


_FEATURES = {
    "trajectories": _Kind("fisher"),
    "fisher": _Kind("fisher", "fisher", has_windows=True),
    "bow": _Kind("bow", "words", has_windows=True),
    "backbone": _Kind("backbone", has_windows=True),
    "texture": _Kind("dtd"),
    "dtd": _Kind("dtd", "texture"),
}

_Describe = Callable[[Selection, Output], Iterable[Arrays]]


def extract(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    features: str = "trajectories",
    *,
    config: Config | None = None,
    model: Model | PathLike | None = None,
    window: float | str | None = None,
    step: float | str | None = None,
    boxes: PathLike | None = None,
    shard: tuple[int, int] | None = None,
    **options: Unpack[Options],
) -> list[Extracted | InputError]:
    """Write each video's features as soon as they are known, and list the files and the failures.

    Parameters
    ----------
    paths
        Videos, and folders to search. A folder's layout is repeated under `output`.
    output
        The folder to write to.
    features
        "trajectories" gives the arrays of `Trajectories`. "fisher" and "bow" give one `vector` for a
        video, under the codebook of `model`. "backbone" gives `features` for each window, with its
        first and last `frames` and `seconds`. "texture" gives the trajectory texture images, `textures`,
        and a PNG of them. "dtd" gives the `vector` that the network of `model` makes of those.
    model
        A model, whose analysis settings are then used.
    window, step
        For "fisher", "bow" and "backbone": give `features` for windows of this length, whose centres
        lie a step apart. They are in seconds, or in frames as in "16f". By default a step is one frame.
    boxes
        For trajectories: the box file of a single video, or a folder that has ``NAME.bb`` for each.
    shard
        (I, N): do only every Nth video, from the Ith. I may run from 1 to N, or from 0 to N - 1.
    config, **options
        As in `train`. Without `size` and `fps`, every frame is analysed as it is.

    Returns
    -------
    list
        For each video its `path`, its `output` file and its number of `trajectories`; or its `InputError`.

    Raises
    ------
    KinetraceError
        If a setting is wrong, or these features need a model and none was given.

    Examples
    --------
    >>> (written,) = kinetrace.extract("new.mp4", "features/", "fisher", model="model.safetensors")
    >>> written.output.name
    'new.npz'
    """
    return list(
        extract_each(
            paths,
            output,
            features,
            config=config,
            model=model,
            window=window,
            step=step,
            boxes=boxes,
            shard=shard,
            **options,
        )
    )


def extract_each(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    features: str,
    *,
    config: Config | None = None,
    model: Model | PathLike | None,
    window: float | str | None,
    step: float | str | None,
    boxes: PathLike | None,
    shard: tuple[int, int] | None,
    **options: Unpack[Options],
) -> Iterator[Extracted | InputError]:
    """`extract`, one video at a time."""
    check_choice("features", features, _FEATURES)
    recipe, run_options, unused = read_options(_FEATURES[features].method, config, options, learns=False)
    if model is not None:
        refuse_settings(config=config, **options)
        model = as_model(model)
        recipe, runtime = model.recipe, runtime_for(model.recipe, run_options)
    else:
        note_unused(unused)
        runtime = Runtime.of(**run_options)
    if boxes is not None and features != "trajectories":
        raise KinetraceError(f"boxes serve trajectories only, not {features} features")
    if step is not None and window is None:
        raise KinetraceError("a step needs a window")
    if window is not None and not _FEATURES[features].has_windows:
        raise KinetraceError(f"windows serve fisher, bow and backbone features, not {features}")
    grid = (
        None if window is None else Grid(Length.of("window", window), Length.of("step", "1f" if step is None else step))
    )
    plan = None if features == "trajectories" else _plan(features, recipe, model, grid)
    inputs, errors = expand(paths)
    yield from errors
    check_writable(Path(output) / "features.npz")
    outputs, (part, parts) = name_outputs(inputs, Path(output), features), shard or (1, 1)
    check_range("the number of shards", parts, 1, 10**6)
    check_range("a shard's number", part, 0, parts)
    mine = slice((part - 1) % parts, None, parts)
    if plan:
        yield from _write_each(outputs[mine], *plan, runtime)
    else:
        yield from export_trajectories(outputs, mine, recipe.analysis, None if boxes is None else Path(boxes), runtime)


def _plan(features: str, recipe: Recipe, model: Model | None, grid: Grid | None) -> tuple[Analysis, _Describe]:
    """How to analyse a video, and what to write of it."""
    tracking = replace(recipe.analysis, maps=False, backbone=None)
    if features == "texture":
        return replace(tracking, track=True, positions=True), partial(_textures, recipe)
    if features == "backbone":
        if recipe.analysis.backbone is None:
            raise KinetraceError(f"a model of method {recipe.method} has no backbone")
        return replace(recipe.analysis, track=False, maps=False, views=0, grid=grid), partial(_backbone_windows, grid)
    channel = model.head.channels.get(_FEATURES[features].channel or "") if model else None
    if isinstance(channel, CodebookChannel) and grid:
        return tracking, partial(_pooled_windows, channel, grid)
    if isinstance(channel, CodebookChannel | Texture):
        return tracking, lambda clip, _: [{"vector": channel.features(clip)}]
    raise KinetraceError(f"{features} features are learned: give a model that was trained with method {features}")


def _textures(recipe: Recipe, clip: Selection, output: Output) -> list[Arrays]:
    canvases = textures_of(clip, recipe.settings.get("texture", TextureSettings()))[0]
    return [{"textures": canvases}]


def _draw_textures(file: Path) -> None:
    sheet = file.with_suffix(".texture.png")
    if sheet.exists() and not is_drawing(sheet):
        raise InputError(sheet, "was not drawn by kinetrace, and will not be overwritten")
    with np.load(file) as arrays:
        write_png(sheet, contact_sheet(arrays["textures"]))


def _pooled_windows(channel: CodebookChannel, grid: Grid, clip: Selection, output: Output) -> Iterator[Arrays]:
    clock = required_clock(clip.summary.clock, output.video)
    spans = clock.steps[grid.lay(clock)[1]]
    yield _times(grid, clock) | {"trajectories": np.array([clip.between(*span).found for span in spans])}
    yield from ({"features": vector[None]} for vector in channel.window_features(clip, spans))


def _times(grid: Grid, clock: Clock) -> dict[str, np.ndarray]:
    centres, frames = grid.lay(clock)
    ends = frames - np.array([0, 1])
    return {
        "centre_seconds": centres,
        "centre_frames": frames_at(clock, centres),
        "frames": ends,
        "seconds": clock.seconds[ends],
    }


def _backbone_windows(grid: Grid | None, clip: Selection, output: Output) -> Iterator[Arrays]:
    if grid:
        yield _times(grid, required_clock(clip.summary.clock, output.video))
    else:
        yield {name: clip.recording.views[0].times[name] for name in ("frames", "seconds")}
    for batch in clip.window_batches():
        names = {"sequence": "features", "flow": "flow_features"}
        yield {names[f]: batch[f].mean(axis=1, dtype=np.float32) for f in batch.dtype.names or () if f in names}


def _write_each(
    outputs: list[Output], analysis: Analysis, describe: _Describe, runtime: Runtime
) -> Iterator[Extracted | InputError]:
    def write(pair: tuple[Output, Selection | InputError]) -> Extracted | InputError:
        output, clip = pair
        if isinstance(clip, InputError):
            return clip
        if clip.too_short and not analysis.positions:  # blank canvases are a result
            return InputError(output.video, analysis.too_short)
        try:
            file, rows = output.write(describe(clip, output))
            if "textures" in rows:
                _draw_textures(file)
        except InputError as error:
            return error
        return Extracted(output.video, file, clip.count if analysis.track else None)

    with single_threaded_libraries():
        clips = stream_features([output.video for output in outputs], analysis, runtime)
        yield from for_each_clip(write, zip(outputs, clips, strict=True), runtime)
