"""A scikit-learn classifier whose samples are videos."""

import logging
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from kinetrace.data.clips import class_named, spellings
from kinetrace.data.lists import columns_of, listed_videos
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.model.options import Config
from kinetrace.model.training import train
from kinetrace.video.reading import Source
from kinetrace.video.spooling import Spool

_log = logging.getLogger("kinetrace")


class VideoClassifier(ClassifierMixin, BaseEstimator):
    """`train` and `Model` for `cross_val_score`, `GridSearchCV` and pipelines. Each video is tracked only once.

    It gives every video a class, as scikit-learn expects: the nearest, or to one that cannot be judged the commonest.

    X is a list of paths or of arrays of frames, or a DataFrame with a column "path" and perhaps "group".

    Parameters
    ----------
    method, config
        As in `train`.
    size, fps, crop, camera, seed, jobs, cache, source_fps
        As in `Options`.

    Attributes
    ----------
    classes_, class_prior_
        The labels, sorted, and the share of training videos that had each.
    model_
        The trained `Model`, which can be saved.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> videos = sorted(Path("clips").glob("*/*.mp4"))
    >>> scores = cross_val_score(kinetrace.VideoClassifier(), videos, [v.parent.name for v in videos], cv=3)
    >>> bool(scores.mean() > 0.8)
    True
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        config: Config | None = None,
        size: int | None = None,
        fps: float | None = None,
        crop: tuple[int, int, int, int] | None = None,
        camera: str | None = None,
        seed: int | None = None,
        jobs: int | None = None,
        cache: PathLike | None = None,
        source_fps: float | None = None,
    ) -> None:
        self.method = method
        self.config = config
        self.size = size
        self.fps = fps
        self.crop = crop
        self.camera = camera
        self.seed = seed
        self.jobs = jobs
        self.cache = cache
        self.source_fps = source_fps

    def fit(self, X: Iterable[Source], y: Iterable[Any], groups: Iterable[Any] | None = None) -> Self:
        """Learn from videos (paths, or arrays of frames) and a label for each. Calibration keeps `groups` whole."""
        labels = column_or_1d(y)
        check_classification_targets(labels)
        self.classes_, counts = np.unique(labels, return_counts=True)
        self.class_prior_ = counts / counts.sum()
        if len(set(spellings(map(str, self.classes_)).values())) < len(counts):
            raise KinetraceError("some labels differ only in case, spaces or leading zeros; spell them alike")
        if groups is None:
            groups = columns_of(X).get("group")
        self.model_ = train(
            listed_videos(X), labels=labels, groups=groups, timelines=False, **self.get_params(deep=False)
        )
        return self

    def predict_proba(self, X: Iterable[Source]) -> np.ndarray:
        """A row for each video, with a column for each of `classes_`. An unreadable video raises `InputError`."""
        check_is_fitted(self)
        names, rows, spool = [class_named(str(each), self.model_.classes) or "" for each in self.classes_], [], Spool()
        for result in self.model_.judge_files(spool.paths(listed_videos(X)), always_label=True, **self._run_options()):
            if isinstance(result, InputError):
                raise result
            if result.reason:
                _log.warning("%s: given the commonest class: %s", result.path, result.reason)
            rows.append([result.scores[name] for name in names] if result.scores else self.class_prior_)
        return np.array(rows).reshape(-1, len(names))

    def predict(self, X: Iterable[Source]) -> np.ndarray:
        """The most probable class of each video."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Iterable[Source]) -> np.ndarray:
        """What `Model.transform` gives."""
        check_is_fitted(self)
        return self.model_.transform(listed_videos(X), **self._run_options())

    def fit_transform(self, X: Iterable[Source], y: Iterable[Any], groups: Iterable[Any] | None = None) -> np.ndarray:
        """`fit`, and then `transform` of the same videos."""
        return self.fit(X, y, groups).transform(X)

    def _run_options(self) -> RunOptions:
        return {"jobs": self.jobs, "cache": self.cache, "source_fps": self.source_fps}
