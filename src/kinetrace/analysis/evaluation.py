"""Cross-validation, and the test of a saved model."""

import logging
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from kinetrace.analysis.metrics import ClassFigures, Outcomes, accuracy_interval
from kinetrace.checks import check_range
from kinetrace.datasets.clips import Dataset, group_digest, spellings
from kinetrace.datasets.folds import DEFAULT_FOLDS, Fold, given_folds, link, stratified_folds
from kinetrace.datasets.reading import read_dataset
from kinetrace.errors import InputError
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.store import FeatureStore
from kinetrace.methods.model import Model, Prediction, load
from kinetrace.methods.recipe import Config, Options, Recipe, refuse_settings, split_options
from kinetrace.methods.training import check_classes, choose_analysis, find_footage, fit, report_oddities
from kinetrace.runtime import PathLike, Runtime
from kinetrace.threads import Threads, single_threaded_libraries

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True)
class FoldFigures:
    name: str
    clips: int
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How well a method or a model did on clips that it had not seen. Shares run from 0 to 1.

    Attributes
    ----------
    accuracy, accuracy_interval
        The share of test clips, over all folds, that got exactly their labels; and its 95% interval.
    mean_class_accuracy, mean_average_precision
        Means over the classes that have test clips.
    majority_baseline
        The accuracy of always giving the commonest answer.
    grouped
        Whether the data named groups, which were then kept whole.
    confusion
        Counts with a row for each true class and a column for each predicted one, in `classes` order.
    duplicates
        Sets of files that hold the same pictures. None was tested on a model that had seen another.
    failed
        Videos that could not be read. They are in no figure.
    predictions
        One for each test clip.
    """

    method: str
    classes: list[str]
    multi_label: bool
    clips: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    mean_class_accuracy: float
    mean_average_precision: float
    majority_baseline: float
    grouped: bool
    per_class: dict[str, ClassFigures]
    confusion: list[list[int]]
    folds: list[FoldFigures]
    duplicates: list[list[str]]
    failed: list[InputError]
    predictions: list[Prediction] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, without the predictions."""
        figures = asdict(replace(self, failed=[], predictions=[]))
        del figures["predictions"]
        return figures | {"failed": [{"path": error.path, "cause": error.cause} for error in self.failed]}


def evaluate(
    data: PathLike,
    method: str | None = None,
    *,
    config: Config | None = None,
    model: Model | PathLike | None = None,
    group_by: str | None = None,
    folds: int | None = None,
    unlabelled: PathLike | Iterable[PathLike] = (),
    **options: Unpack[Options],
) -> Evaluation:
    """Cross-validate a method on a data set, or test a trained model on it.

    Everything is fitted anew inside each training fold.

    Parameters
    ----------
    data, method, config, group_by, unlabelled, **options
        As in `train`. Unlabelled footage that is identical to a test clip is left out of that fold.
    model
        Test this model, on the clips that it was not trained on, in place of cross-validating.
    folds
        The number of stratified, grouped folds: 5 by default. A table's own `split` or `fold`
        column takes their place.
    """
    recipe, run_options = split_options(method, config, options)
    store = FeatureStore(Runtime.of(**run_options))
    dataset = read_dataset(Path(data), group_by=group_by)
    with single_threaded_libraries():
        if model is None:
            return _cross_validate(dataset, recipe, folds, find_footage(unlabelled, recipe, store), store)
        refuse_settings(method=method, config=config, folds=folds, unlabelled=unlabelled or None, **options)
        return _test(
            dataset.without_split("train"),
            model if isinstance(model, Model) else load(model),
            recipe.seed,
            store,
        )


def _cross_validate(
    data: Dataset, recipe: Recipe, count: int | None, footage: list[Path], store: FeatureStore
) -> Evaluation:
    if count is not None:
        check_range("folds", count, 2, 100_000)
    if not given_folds(data):
        count = count or DEFAULT_FOLDS
        check_classes(data, at_least=count, purpose=f"{count}-fold cross-validation (see --folds)")
    elif count:
        raise InputError(data.source, "gives its own folds or split, so their number cannot be set")
    check_classes(data, at_least=1, purpose="training")

    # This pass finds what is unreadable or duplicated. Each fold then chooses its own analysis.
    features = store.features(data.paths, choose_analysis(data.without_split("test"), recipe, store))
    listed, data = data, data.where(path in features for path in data.paths)
    check_classes(data, at_least=1, purpose="training", listed=listed)
    if len({(c.split or c.fold) for c in data.clips}) == 1 and given_folds(listed):
        raise InputError(data.source, "the readable clips are all on one side of its split or in one fold")
    report_oddities(data, features)
    copies = np.array([features[path].fingerprint for path in data.paths])
    groups = link([clip.group for clip in data.clips], copies.tolist())
    duplicates = _report_duplicates(features)
    folds = given_folds(data) or stratified_folds(
        data.targets(data.classes), groups, count or DEFAULT_FOLDS, recipe.seed
    )
    if count and 0 < len(folds) < count:
        _log.warning("the groups allow only %d folds, not %d", len(folds), count)
    trainings = [data.where(~np.isin(copies, copies[fold.test])) for fold in folds]
    _check_trainable(data, folds, trainings)

    predictions: dict[Path, Prediction] = {}
    for fold, training in store.runtime.progress(zip(folds, trainings, strict=True), "Folds", len(folds)):
        model = fit(
            training, recipe, store, multi_label=data.multi_label, footage=footage, unseen=data.where(fold.test).paths
        )
        predictions |= _judge(model, data.where(fold.test), store)
    return _summarise(data, model, predictions, folds, groups, duplicates, recipe.seed, store)


def _check_trainable(data: Dataset, folds: Sequence[Fold], trainings: Sequence[Dataset]) -> None:
    if not folds:
        raise InputError(data.source, "its clips form a single group, so none can be tested against another")
    for fold, training in zip(folds, trainings, strict=True):
        if absent := sorted(set(data.classes) - set(training.classes)):
            raise InputError(
                data.source,
                f"class {absent[0]!r} is too small for the folds: all its clips are in test fold {fold.name!r}, "
                "or are copies of clips there. It needs different clips in at least two groups or folds.",
            )


def _test(data: Dataset, model: Model, seed: int, store: FeatureStore) -> Evaluation:
    usual = spellings([*model.classes, *data.classes])
    known = {usual[name]: name for name in model.classes}
    if unknown := [name for name in data.classes if usual[name] not in known]:
        raise InputError(data.source, f"the model has no class {unknown[0]!r}; it knows {', '.join(model.classes)}")
    data = replace(data, clips=tuple(replace(c, labels=tuple(known[usual[n]] for n in c.labels)) for c in data.clips))

    features, seen = store.features(data.paths, model.recipe.for_prediction), {}
    videos, trained_groups = set(model.fingerprints), set(model.groups)
    for clip in data.where(path in features for path in data.paths).clips:
        if features[clip.path].fingerprint in videos:
            seen[clip.path] = "this video"
        elif clip.group is not None and group_digest(clip.group) in trained_groups:
            seen[clip.path] = f"its group, {clip.group!r}"
    if len(seen) == len(features):
        cause = "the model was trained on all of these clips, or on their groups; to cross-validate, give no model"
        raise InputError(data.source, cause if seen else "has no usable clips to test on")
    for path, what in seen.items():
        store.fail(path, InputError(path, f"the model was trained on {what}, so it is left out of the test"))
        del features[path]
    data = data.where(path in features for path in data.paths)
    groups = link([clip.group for clip in data.clips], [features[path].fingerprint for path in data.paths])
    folds = [Fold("test", np.ones(len(data), np.bool_))]
    return _summarise(data, model, _judge(model, data, store), folds, groups, _report_duplicates(features), seed, store)


def _report_duplicates(features: dict[Path, ClipFeatures]) -> list[list[str]]:
    files: dict[str, list[str]] = {}
    for path, clip in features.items():
        files.setdefault(clip.fingerprint, []).append(str(path))
    duplicates = [paths for paths in files.values() if len(paths) > 1]
    for paths in duplicates:
        _log.warning("identical videos, of which none is trained on while another is tested: %s", ", ".join(paths))
    return duplicates


def _judge(model: Model, data: Dataset, store: FeatureStore) -> dict[Path, Prediction]:
    features = store.features(data.paths, model.recipe.for_prediction)
    with Threads(store.runtime.jobs) as pool:
        return dict(zip(features, pool.map(lambda path: model.judge(features[path], path), features), strict=True))


def _summarise(
    data: Dataset,
    model: Model,
    predictions: dict[Path, Prediction],
    folds: Sequence[Fold],
    groups: np.ndarray,
    duplicates: list[list[str]],
    seed: int,
    store: FeatureStore,
) -> Evaluation:
    tested = np.array([path in predictions for path in data.paths])
    ordered = [predictions[path] for path in data.where(tested).paths]
    for prediction in ordered:
        if prediction.reason:
            _log.warning("%s: counted as an error: %s", prediction.path, prediction.reason)
    outcomes = Outcomes(ordered, data.targets(model.classes)[tested], model.classes)
    per_class = outcomes.per_class()
    by_fold = {fold.name: outcomes.right[fold.test[tested]] for fold in folds}
    return Evaluation(
        method=model.recipe.method,
        classes=list(model.classes),
        multi_label=model.multi_label,
        clips=len(ordered),
        accuracy=float(outcomes.right.mean()),
        accuracy_interval=accuracy_interval(outcomes.right, groups[tested], seed),
        mean_class_accuracy=statistics.fmean(c.recall for c in per_class.values() if c.recall is not None),
        mean_average_precision=statistics.fmean(
            c.average_precision for c in per_class.values() if c.average_precision is not None
        ),
        majority_baseline=outcomes.majority_baseline(),
        grouped=data.grouped and bool(model.groups),
        per_class=per_class,
        confusion=outcomes.confusion(),
        folds=[FoldFigures(name, len(right), float(right.mean())) for name, right in by_fold.items() if len(right)],
        duplicates=duplicates,
        failed=list(store.failures.values()),
        predictions=ordered,
    )
