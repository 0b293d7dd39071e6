"""The two scikit-learn estimators."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from streamdens.classifiers.adaptive.classifier import AdaptiveClassifier
from streamdens.compiled.fields import Floats, Table
from streamdens.integrations.sklearn.adapter import Adapter
from streamdens.regressors.regressor import AdaptiveRegressor


class Classifier(ClassifierMixin, Adapter):
    """A classifier of streamdens, for scikit-learn. It takes text, dates and gaps as they are.

    Parameters
    ----------
    model
        Any classifier of streamdens, or a `PerKey` of one. None is `AdaptiveClassifier()`. Only its
        arguments are used, and `set_params` reaches them as `model__capacity` and so on.

    Attributes
    ----------
    model_
        The model that has learnt.
    classes_
        The labels, sorted.

    Examples
    --------
    >>> from streamdens.integrations.sklearn import Classifier
    >>> X = [[150, "red"], [170, None], [40, "blue"], [None, "blue"]]
    >>> Classifier().fit(X, ["apple", "apple", "plum", "plum"]).predict([[160, "red"]]).tolist()
    ['apple']
    """

    _default, _query = AdaptiveClassifier, "predict_proba_many"
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start anew, and learn the rows in random order, or in theirs if the model forgets."""
        y = _labels(y)
        self._learn(X, y, sample_weight, is_sample=True)
        self.classes_ = np.unique(y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn the next rows of a stream, in order. A class need not be among `classes`."""
        y = _labels(y)
        known = [self.classes_] if self.__sklearn_is_fitted__() else []
        known += [] if classes is None else [np.asarray(classes)]
        unique_labels(y, *known)  # refuses text beside numbers
        self._learn(X, y, sample_weight, is_sample=False)
        self.classes_ = np.unique(np.concatenate([y, *known]))
        return self

    def predict_proba(self, X: Any) -> Table:
        """Return a column for each of `classes_`. One that was never learnt has 0."""
        learnt = self._ask("predict_proba_many", X)
        columns = {label: k for k, label in enumerate(self.classes_.tolist())}
        result = np.zeros((len(learnt), len(columns)))
        result[:, [columns[label] for label in self.model_.classes_]] = learnt
        if not (is_answered := result.any(axis=1)).all():  # a `PerKey` has not met these keys
            result[~is_answered] = 1 / len(columns)
        return result

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class Regressor(RegressorMixin, Adapter):
    """`AdaptiveRegressor` for scikit-learn. It takes text, dates and gaps as they are.

    Parameters
    ----------
    model
        An `AdaptiveRegressor`, or a `PerKey` of one. None is the default one. Only its arguments
        are used, and `set_params` reaches them as `model__capacity` and so on.

    Attributes
    ----------
    model_
        The model that has learnt.

    Examples
    --------
    >>> from streamdens.integrations.sklearn import Regressor
    >>> model = Regressor().fit([[x] for x in range(200)], [3 * x for x in range(200)])
    >>> model.predict([[50]]).round(-1).tolist()
    [150.0]
    """

    _default, _query = AdaptiveRegressor, "predict_interval_many"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start anew, and learn the rows in random order."""
        self._learn(X, _numbers(y), sample_weight, is_sample=True)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the next rows of a stream, in order."""
        self._learn(X, _numbers(y), sample_weight, is_sample=False)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's mean."""
        return self._ask("predict_many", X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Table:
        """Return two columns: the low and the high end of each row's interval."""
        return self._ask("predict_interval_many", X, coverage)


def _labels(y: Any) -> NDArray[Any]:
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return y


def _numbers(y: Any) -> Floats:
    y = column_or_1d(y, warn=True)
    return check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
