"""What both scikit-learn estimators do: nested arguments, checks of input, and learning."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from streamdens import inspection
from streamdens.adaptive.estimator import Adaptive
from streamdens.base.model import Model
from streamdens.events.frames import Frame
from streamdens.events.values import show
from streamdens.wrappers.per_key import PerKey


class Adapter(BaseEstimator):
    """`model` only gives the arguments. The one that learns is `model_`."""

    _default: ClassVar[type[Model]]
    _query: ClassVar[str]  # the method that tells a model of the right kind
    model_: Any

    def __init__(self, model: Any = None) -> None:
        self.model = model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return `model` and, if `deep`, its arguments under names such as `model__capacity`."""
        params = super().get_params(deep=False)
        if deep and isinstance(template := self._template(), Model):
            params |= _nested(template, "model__")
        return params

    def set_params(self, **params: Any) -> Self:
        """Set `model`, or its arguments. The model that was passed in is left as it is."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith("model__")}
        super().set_params(**params)
        if nested:
            self.model = _changed(self._new_model(), nested, "model__")
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _template(self) -> Any:
        return self._default() if self.model is None else self.model

    def _new_model(self) -> Any:
        if not (isinstance(template := self._template(), Model) and hasattr(template, self._query)):
            raise ValueError(
                f"model must be a streamdens {type(self).__name__.lower()}, such as "
                f"{self._default.__name__}(), but got {show(template)}"
            )
        return template.clone()

    def _learn(self, X: Any, y: Any, weights: Any, is_sample: bool) -> None:
        """Learn a whole sample with a new model, or the next rows of a stream."""
        if is_sample:
            self.__dict__.pop("model_", None)
        is_new = not self.__sklearn_is_fitted__()
        model = self._new_model() if is_new else self.model_
        rows = self._rows(X, is_new)
        weights = np.ones(len(y)) if weights is None else _weights(weights, len(y))
        check_consistent_length(range(rows.length), y, weights)
        arguments = inspection.reading_arguments(model)
        # A model that was told to forget is given its rows' ages by their order.
        if is_sample and "half_life" not in arguments and arguments.get("keep") != "latest":
            order = np.random.default_rng(arguments.get("seed", 0) % 2**64).permutation(len(y))
            rows = Frame.of_columns({name: each[order] for name, each in rows.columns.items()})
            y, weights = y[order], weights[order]
        with _naming_x():
            model.learn_many(rows, y, weights)
        if not model.n_events:
            raise ValueError("there is nothing to learn, since every sample weight is zero")
        self.model_ = model

    def _ask(self, method: str, X: Any, *details: Any) -> Any:
        check_is_fitted(self)
        rows = self._rows(X, is_new=False)
        for each in self.model_.values() if isinstance(self.model_, PerKey) else [self.model_]:
            _as_held_out(each)
        with _naming_x():
            return getattr(self.model_, method)(rows, *details)

    def _rows(self, X: Any, is_new: bool) -> Frame:
        """Name the columns as at the first fit. A frame's keep their types."""
        data = X
        if not isinstance(nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
            # NumPy would make text of every number in a list that has any text.
            data = np.array(X, object) if isinstance(X, list | tuple) else X
            data = check_array(data, dtype=None, ensure_all_finite=False, estimator=self)
        rows = Frame(data)
        if not (rows.length and rows.columns):
            raise ValueError(f"X must have a row and a column, but has shape {data.shape}")
        validate_data(self, data, reset=is_new, skip_check_array=True)
        if is_new:
            self._names = list(rows.columns)
        return Frame.of_columns(dict(zip(self._names, rows.columns.values(), strict=True)))


def _as_held_out(model: Model) -> None:
    """Have every query taken for one far ahead, so that none depends on the queries before it."""
    if isinstance(model, Adaptive):
        model._summary.idleness.is_repetitive = True


def _weights(weights: Any, length: int) -> Any:
    if np.isscalar(weights):
        return np.full(length, weights)
    return column_or_1d(weights, dtype=np.float64)


@contextmanager
def _naming_x() -> Iterator[None]:
    """Word the refusal of a value as scikit-learn's conventions ask."""
    try:
        yield
    except TypeError as error:
        message = f"each value of the X argument must be a string, a number or a date: {error}"
        raise TypeError(message) from error


def _nested(model: Model, prefix: str) -> dict[str, Any]:
    params = {}
    for name, value in inspection.arguments(model).items():
        params[prefix + name] = value
        if isinstance(value, Model):
            params |= _nested(value, f"{prefix}{name}__")
    return params


def _changed(model: Model, params: dict[str, Any], prefix: str) -> Model:
    """Return an empty model with some other arguments. They are checked together."""
    arguments = inspection.arguments(model)
    arguments |= {name: params.pop(prefix + name) for name in arguments if prefix + name in params}
    for name, value in arguments.items():
        inner = f"{prefix}{name}__"
        if isinstance(value, Model):
            own = {key: params.pop(key) for key in list(params) if key.startswith(inner)}
            arguments[name] = _changed(value, own, inner)
    if params:
        raise ValueError(
            f"Invalid parameter {next(iter(params))!r}: {type(model).__name__} takes "
            f"{', '.join(arguments)}"
        )
    return type(model)(**arguments)
