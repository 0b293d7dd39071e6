"""The questions that every density answers."""

from __future__ import annotations

import abc
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block
from streamdens.base.transactions import exclusive
from streamdens.base.unsupervised import Unsupervised
from streamdens.compiled.fields import Floats, Table
from streamdens.events import arguments
from streamdens.events.batches import as_numbers
from streamdens.events.features import Event
from streamdens.events.frames import Frame, is_many
from streamdens.events.values import show

_LARGEST_LOG = 709.0  # e^709 is about the largest float


@with_arguments
class Density(Unsupervised):
    """The base of the densities."""

    def predict_proba_one(self, x: Event | float, t: Any = None) -> float:
        """Return the density at `x`, or 0.0 before anything is learnt."""
        log_density = self._logpdf_one(x if type(x) is dict else self._as_event(x), 0)
        return math.exp(min(log_density, _LARGEST_LOG))

    def pdf(self, x: Any) -> Any:
        """Return the density at one point or at many.

        A dict, one row of a pandas frame or a bare number gives a float. A 1-D array (values of one
        feature) or a 2-D array (rows) gives an array, and a data frame or a column gives a series
        of the same library. Features that a point lacks are marginalised out.
        """
        if not is_many(x, self._features.columns):
            return self.predict_proba_one(x)
        frame = self._frame(x)
        return frame.series(np.exp(np.minimum(self._logpdf_many(frame, 0), _LARGEST_LOG)), "pdf")

    def logpdf(self, x: Any) -> Any:
        """Return the natural logarithm of `pdf`, which stays exact where that underflows."""
        if not is_many(x, self._features.columns):
            return self._logpdf_one(self._as_event(x), 0)
        frame = self._frame(x)
        return frame.series(self._logpdf_many(frame, 0), "logpdf")

    @exclusive
    def _test_then_learn(self, frame: Frame, w: Any, t: Any) -> Floats:
        """Learn a batch, and return each row's log density just before it was learnt."""
        batch, summary = self._check_batch(frame, None, w, t), self._summary
        logs = np.empty(batch.length)

        def learn(span: slice, block: Block) -> None:
            (_, labels, weights, times), i = block, -1
            summary.catch_up()
            while (i := summary.test_then_learn_rows(*block, i + 1, logs[span])) < len(labels):
                self._atomically(summary.finish, labels[i], weights[i], times[i])
                summary.catch_up()

        for stage in batch.stages():
            # A stage's first row is asked about before its new features have columns.
            start = stage.start
            first = self._logpdf_rows(batch, 0, start, min(start + 1, stage.stop))
            self._learn_stage(batch, stage, learn)
            logs[start : start + len(first)] = first
        return logs


@with_arguments
class Distribution(Density):
    """A density that integrates to 1, and so has samples and quantiles."""

    def cdf(self, v: Any) -> Any:
        """Return P(X <= v) for one value or many. The model must have one numeric feature."""
        return self._for_each(
            v,
            lambda values: self._cdf(values) if self._has_values() else np.zeros_like(values),
            "cdf",
        )

    def quantile(self, q: Any) -> Any:
        """Return the inverse of `cdf` at one level or many, each from 0 to 1."""
        return self._for_each(q, self._checked_quantile, "quantile")

    @exclusive
    def sample(self, n: int = 1, seed: int | None = None) -> Floats:
        """Draw `n` points: an array of n values, or of n rows in the order of `features`."""
        count = arguments.count("n", n, low=0, high=2**62)
        self._require_values()
        rows = self._sample(count, np.random.default_rng(seed))
        order = [self._features.columns[name] for name in self.features]
        return rows[:, order] if len(order) > 1 else rows[:, 0]

    @abc.abstractmethod
    def _cdf(self, values: Floats) -> Floats: ...

    @abc.abstractmethod
    def _quantile(self, levels: Floats) -> Floats: ...

    @abc.abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Table: ...

    @exclusive
    def _for_each(self, given: Any, function: Callable[[Floats], Floats], name: str) -> Any:
        feature = self._only_feature(0)
        if not is_many(given, self._features.columns):
            (value,) = as_numbers(feature, [self._as_event(given).get(feature)])
            return float(function(np.array([value]))[0])
        frame = Frame.of(given)
        if len(frame.columns) > 1 and feature not in frame.columns:
            raise ValueError(f"{name} takes the values of one feature, {show(feature)}")
        column = frame.columns.get(feature, *list(frame.columns.values())[:1])
        return frame.series(function(as_numbers(feature, column)), name)

    def _checked_quantile(self, levels: Floats) -> Floats:
        if not (is_level := (levels >= 0) & (levels <= 1)).all():
            arguments.refuse("q", float(levels[is_level.argmin()]), "from 0 to 1")
        self._require_values()
        return self._quantile(levels)

    def _has_values(self) -> bool:
        for name, nominal in zip(self._features.names, self._features.nominal, strict=True):
            if nominal:
                raise ValueError(f"this needs numeric features, but {show(name)} is nominal")
        return bool(self.n_events and self._features.names)

    def _require_values(self) -> None:
        if not self._has_values():
            raise ValueError("the model has learnt nothing yet")
