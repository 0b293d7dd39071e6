"""Learn and predict on Dask data frames, on one machine or many. Needs the `dask` extra."""

import copy
from collections.abc import Hashable
from typing import Any, TypeVar

import dask.dataframe as dd
import pandas as pd
from dask.delayed import delayed

from streamdens import inspection
from streamdens.integrations.dask_text import Kinds, former_kinds, restored

__all__ = ["learn", "predict_proba"]

AnyModel = TypeVar("AnyModel", bound=Any)

# How many models one task merges. Each level of the tree divides their number by this.
_FAN_IN = 4


def learn(model: AnyModel, frame: dd.DataFrame, target: Hashable | None = None) -> AnyModel:
    """Teach `model` every row of `frame`, and return it.

    Each partition is learnt by an empty copy of the model, on the worker that reads it. The copies
    are merged in a tree, so only models travel. What `model` already knew is kept, and counts
    once. If a row is refused, `model` stays as it was.

    Parameters
    ----------
    model
        Any estimator of streamdens.
    frame
        All its columns but `target` are features.
    target
        The column of targets, for a classifier or a regressor.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import pandas as pd
    >>> from streamdens import HistogramClassifier
    >>> from streamdens.integrations.dask import learn

    >>> rows = pd.DataFrame({"size": [1.0, 2.0, 8.0, 9.0], "kind": ["cat", "cat", "dog", "dog"]})
    >>> frame = dd.from_pandas(rows, npartitions=2)
    >>> learn(HistogramClassifier(bins=[0, 5, 10]), frame, target="kind").predict_one({"size": 7})
    'dog'
    """
    _check_frame(frame)
    _check_target(model, frame, target)
    kinds = former_kinds(frame, _nominal(model))
    # `map_partitions` fuses learning with reading, so rows are never handed to another worker.
    learnt = frame.map_partitions(
        _learn_partition, model.clone(), target, kinds, meta=(None, object)
    )
    level = learnt.to_delayed()
    while len(level) > 1:
        groups = [level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN)]
        level = [delayed(_merge_models)(*group) for group in groups]
    model.merge(level[0].compute().item())
    return model


def predict_proba(model: Any, frame: dd.DataFrame) -> dd.DataFrame:
    """Give a lazy frame of probabilities, with a column for each class.

    It has the index and the partitions of `frame`. It uses the model as it is now, whatever that
    learns before the frame is computed. Columns that the model has not learnt are ignored.

    Parameters
    ----------
    model
        A classifier of streamdens.
    frame
        The rows to classify.
    """
    _check_frame(frame)
    if not hasattr(model, "classes_"):
        raise TypeError(f"predict_proba needs a classifier, not {type(model).__name__}")
    details = copy.deepcopy(model), former_kinds(frame, _nominal(model))
    return frame.map_partitions(
        _predict_partition, *details, meta=_predict_partition(frame._meta, *details)
    )


def _nominal(model: Any) -> Any:
    return inspection.innermost(model)._known_features().nominal_attributes


def _check_frame(frame: object) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask data frame, not {type(frame).__name__}")


def _check_target(model: Any, frame: dd.DataFrame, target: Hashable | None) -> None:
    kind = type(model).__name__
    if model._supervised and target not in frame.columns:
        raise ValueError(
            f"{kind} needs a target among the columns {list(frame.columns)}, not {target!r}"
        )
    if not model._supervised and target is not None:
        raise ValueError(f"{kind} learns without a target; drop column {target!r} from the frame")


def _learn_partition(
    rows: pd.DataFrame, empty: Any, target: Hashable | None, kinds: Kinds
) -> pd.Series:
    model, rows = empty.clone(), restored(rows, kinds)
    if target is None:
        model.learn_many(rows)
    else:
        model.learn_many(X=rows.drop(columns=[target]), y=rows[target])
    return _boxed(model)


def _merge_models(first: pd.Series, *others: pd.Series) -> pd.Series:
    # A task must leave its inputs alone: Dask runs it again if a worker dies.
    model = copy.deepcopy(first.item())
    for other in others:
        model.merge(other.item())
    return _boxed(model)


def _boxed(model: Any) -> pd.Series:
    """Wrap a model as a partition of a Dask series."""
    return pd.Series([model], dtype=object)


def _predict_partition(rows: pd.DataFrame, model: Any, kinds: Kinds) -> pd.DataFrame:
    rows = restored(rows, kinds)
    # Queries fill a model's caches, so threads must not share one.
    return copy.deepcopy(model).predict_proba_many(rows, n_jobs=1)  # Dask fills the cores
