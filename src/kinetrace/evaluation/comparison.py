"""Several methods on the same folds: accuracy against cost."""

import logging
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from kinetrace.channels.base import Needs
from kinetrace.data.folds import DEFAULT_FOLDS, given_folds
from kinetrace.data.reading import Data, Values, read_dataset
from kinetrace.errors import KinetraceError
from kinetrace.evaluation.costs import Costs, costs_of
from kinetrace.evaluation.cross_validation import Plan, cross_validate, plan_folds
from kinetrace.evaluation.results import Difference, Evaluation, difference
from kinetrace.execution.runtime import PathLike, Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.store import FeatureStore
from kinetrace.model.fitting import choose_analysis, find_unlabelled
from kinetrace.model.methods import METHODS
from kinetrace.model.options import Config, Options, note_unused, read_options
from kinetrace.model.recipe import Recipe
from kinetrace.text import rough_duration

_log = logging.getLogger("kinetrace")

CHEAP_METHODS = ("auto", "fisher", "bow")


@dataclass(frozen=True, kw_only=True)
class Contender:
    """
    Attributes
    ----------
    training_seconds
        To train one fold, with the features at hand.
    prediction_cost
        Seconds on one core for a second of new video. None for stored trajectories.
    behind_best
        The most accurate method's lead over this one.
    """

    evaluation: Evaluation = field(repr=False)
    method: str
    training_seconds: float
    prediction_cost: float | None
    model_bytes: int
    behind_best: Difference


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    contenders
        For each method: its `evaluation`, `training_seconds`, `prediction_cost`, `model_bytes` and `behind_best`.
    best
        The most accurate method.
    pick
        The same, unless another is within noise of it and predicts at half the cost.

    Examples
    --------
    >>> kinetrace.compare("clips/", ["auto"], folds=2).pick
    'auto'
    """

    contenders: list[Contender]
    best: str
    pick: str

    @property
    def picked(self) -> Evaluation:
        return next(each.evaluation for each in self.contenders if each.method == self.pick)

    @property
    def verdict(self) -> str:
        tied = [each.method for each in self.contenders if each.behind_best.gain == 0]
        others = [each for each in self.contenders if each.method not in tied]
        close = ", ".join(each.method for each in others if each.behind_best.within_noise)
        behind = ", ".join(each.method for each in others if not each.behind_best.within_noise)
        level = f"{' and '.join(tied)} are equally accurate, so any difference is within noise."
        return " ".join(
            [level if tied[1:] else f"{self.best} is the most accurate."]
            + [f"The lead over {close} is within noise."] * bool(close)
            + [f"The lead over {behind} is more than noise."] * bool(behind)
            + [f"The pick is {self.pick}, which predicts at half the cost or less."] * (self.pick != self.best)
        )

    def to_dict(self) -> dict[str, Any]:
        methods = [
            each.evaluation.to_dict()
            | {name: getattr(each, name) for name in ("training_seconds", "prediction_cost", "model_bytes")}
            | {"behind_best": asdict(each.behind_best)}
            for each in self.contenders
        ]
        return {"methods": methods, "best": self.best, "pick": self.pick}


def compare(
    data: Data,
    methods: Sequence[str] = CHEAP_METHODS,
    *,
    labels: Values = None,
    groups: Values = None,
    config: Config | None = None,
    group_by: str | None = None,
    folds: int | None = None,
    background: bool = True,
    unlabelled: PathLike | Iterable[PathLike] = (),
    **options: Unpack[Options],
) -> Comparison:
    """Cross-validate several methods on the same folds and features.

    An estimate of the time that it will take is logged first.

    Parameters
    ----------
    methods
        Their names.
    data, labels, groups, config, group_by, folds, background, unlabelled, **options
        As in `evaluate`.

    Returns
    -------
    Comparison
        Each method's accuracy and cost, and which to pick.

    Raises
    ------
    KinetraceError
        As `evaluate` does.

    Examples
    --------
    >>> [each.method for each in kinetrace.compare("clips/", ["auto", "bow"], folds=2).contenders]
    ['auto', 'bow']
    """
    if isinstance(methods, str) or not methods:
        raise KinetraceError(f"methods must be a list of names, not {methods!r}")
    asked = [read_options(name, config, options_for(name, options)) for name in dict.fromkeys(methods)]
    recipes, store = [recipe for recipe, _, _ in asked], FeatureStore(Runtime.of(**asked[0][1]))
    note_unused({name: why for name, why in asked[0][2].items() if all(name in unused for _, _, unused in asked)})
    if options.get("backbone") and not any(recipe.analysis.backbone for recipe in recipes):
        note_unused({"backbone": "none of these methods has one"})
    if options.get("streams") and not any(recipe.preset.learns_from_unlabelled for recipe in recipes):
        note_unused({"streams": "none of these methods has any"})
    listed = read_dataset(data, labels=labels, groups=groups, group_by=group_by)
    extra = find_unlabelled(unlabelled, max(recipes, key=lambda r: r.preset.learns_from_unlabelled))
    settled = [replace(recipe, analysis=choose_analysis(listed, recipe, store)) for recipe in recipes]
    readable = listed.where(path not in store.failures for path in listed.paths)
    with single_threaded_libraries(), costs_of(readable, settled[0].analysis.video, store.runtime) as costs:
        count = len(given_folds(listed)) or folds or DEFAULT_FOLDS
        if seconds := costs.estimate(settled, count, store.runtime.jobs):
            names = ", ".join(recipe.method for recipe in recipes)
            _log.info("Comparing %s will take roughly %s; less if features are cached.", names, rough_duration(seconds))
        plan = plan_folds(listed, recipes[0], store, count=folds, background=background)
        found = [_run(plan, r, store, extra if r.preset.learns_from_unlabelled else [], costs) for r in recipes]
    if len({each.evaluation.analysis.tracker.camera for each in found if each.evaluation.analysis.track}) > 1:
        _log.warning("not all of these methods took the camera as fixed; to compare like with like, give --camera")
    best = max(found, key=lambda each: each.evaluation.accuracy)
    seed, best_cost = recipes[0].seed, best.prediction_cost or 0
    found = [replace(e, behind_best=difference(best.evaluation.trials, e.evaluation.trials, seed)) for e in found]
    cheaper = [e for e in found if e.behind_best.within_noise and 0 < 2 * (e.prediction_cost or 0) <= best_cost]
    return Comparison(found, best.method, max(cheaper or [best], key=lambda each: each.evaluation.accuracy).method)


def options_for(method: str, options: Any) -> Any:
    """Without the options that only other methods take."""
    if (preset := METHODS.get(method)) is None:
        return options
    has_streams = preset.learns_from_unlabelled
    takes = {"backbone": Needs.BACKBONE in preset.needs, "unlabelled": has_streams, "streams": has_streams}
    return {name: value for name, value in options.items() if takes.get(name, True)}


def _run(plan: Plan, recipe: Recipe, store: FeatureStore, unlabelled: Sequence[Path], costs: Costs) -> Contender:
    evaluation, model, seconds = cross_validate(plan, recipe, store, unlabelled)
    return Contender(
        evaluation=evaluation,
        method=recipe.method,
        training_seconds=statistics.fmean(seconds),
        prediction_cost=costs.prediction(model),
        model_bytes=len(model.to_bytes()),
        behind_best=Difference(0.0, (0.0, 0.0), within_noise=True),
    )
