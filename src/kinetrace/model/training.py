"""The `train` verb: from a data set to a model."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from kinetrace.data.clips import is_background
from kinetrace.data.reading import Data, Values, read_dataset
from kinetrace.data.segments import doubted_stretches, doubts_text
from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike, Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.analysis import Analysis
from kinetrace.features.examples import Examples
from kinetrace.features.footage import clear_of, reached, shared_footage
from kinetrace.features.store import FeatureStore
from kinetrace.model.class_checks import check_classes, report_oddities
from kinetrace.model.fitting import choose_analysis, find_unlabelled, fit, note_background
from kinetrace.model.model import Model
from kinetrace.model.options import Config, Options, split_options
from kinetrace.model.timeline_training import with_timeline_head
from kinetrace.text import some_of

_log = logging.getLogger("kinetrace")


def train(
    data: Data,
    method: str | None = None,
    *,
    labels: Values = None,
    groups: Values = None,
    config: Config | None = None,
    group_by: str | None = None,
    background: bool = True,
    unlabelled: PathLike | Iterable[PathLike] = (),
    timelines: bool = True,
    **options: Unpack[Options],
) -> Model:
    """Learn to tell the classes of a data set apart.

    A video that cannot be used is logged, left out, and listed in the model's `skipped`.

    Parameters
    ----------
    data, labels, groups, group_by
        As in `read_dataset`: a folder, a table, a DataFrame, a `Dataset`, or a list of videos with their `labels`.
        Clips whose split is "test" are not used.
    method
        "auto" (the default), "fisher", "bow", or with the deep extra "dtd", "backbone", "hallucinate" or "fusion".
    config
        A TOML file of settings, or the same as a dict.
    background
        Learn the stretches of a recording that its table does not label, as the class "background".
    unlabelled
        Videos, or folders of them, from which "hallucinate" also learns its streams.
    timelines
        Also learn to label each moment of a recording. Without that, training is quicker and timelines are worse.
    **options
        The `Options`.

    Returns
    -------
    Model
        Ready to predict, and to be saved.

    Raises
    ------
    KinetraceError
        If a setting is wrong, or there are not two classes with two usable clips, or one bout, each.

    Examples
    --------
    >>> kinetrace.train("clips/").predict("new.mp4").label
    'wave'
    >>> videos = sorted(Path("clips").glob("*/*.mp4"))
    >>> kinetrace.train(videos, labels=[video.parent.name for video in videos]).classes
    ('jump', 'squat', 'wave')
    """
    recipe, run_options = split_options(method, config, options)
    store = FeatureStore(Runtime.of(**run_options))
    listed = read_dataset(data, labels=labels, groups=groups, group_by=group_by)
    note_background(listed, background)
    wanted, purpose = listed.without_split("test"), "training, which holds some out to calibrate its scores,"
    if not wanted.segmented:  # else background may be the second class, and a row several clips
        check_classes(wanted, at_least=2, purpose=purpose)
    extra, videos = find_unlabelled(unlabelled, recipe), set(wanted.paths)
    with single_threaded_libraries():
        analysis = choose_analysis(wanted, recipe, store)
        for (path, _), clip in store.features(wanted.viewports, analysis).items():
            if clip.too_short:
                store.fail(path, InputError(path, analysis.too_short))
        # A recording's test rows are placed too, or they would be taken for background.
        readable = listed.where(path in videos and path not in store.failures for path in listed.paths)
        usable = _clear_of_tests(store.placed(readable, analysis, background=background), analysis)
        check_classes(usable, at_least=1 if usable.segmented else 2, purpose=purpose, listed=wanted)
        if once := [name for name, size in sorted(usable.class_sizes.items()) if size == 1 and not is_background(name)]:
            _log.warning("%s: there is only one bout of %s, so expect little of it", listed.source, some_of(once))
        if background and (doubted := doubted_stretches(usable)):
            _log.warning("%s: %s", listed.source, doubts_text(doubted, "are not learned as background"))
        model = fit(usable, replace(recipe, analysis=analysis), store, multi_label=usable.multi_label, unlabelled=extra)
        if timelines:
            model = with_timeline_head(model, usable, store)
        report_oddities(store.examples(usable, model.recipe.analysis))
    return replace(model, skipped=tuple(store.failures.values()))


def _clear_of_tests(data: Examples, analysis: Analysis) -> Examples:
    tested = np.array([clip.split == "test" for clip in data.clips], np.bool_)
    if not tested.any():
        return data
    clear = clear_of(reached(shared_footage(data), analysis), tested)
    if near := np.count_nonzero(~clear & ~tested):
        _log.warning("%d training clips lie too near a test row, and are left out", near)
    return data.where(clear)
