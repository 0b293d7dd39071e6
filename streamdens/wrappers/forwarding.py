"""What a `LateLabels` shows of its model.

Each name is listed, because a `__getattr__` would slow the reading of every other attribute.
"""

from __future__ import annotations

from typing import Any


class _Forwarded:
    """An attribute of `model`. To read it counts as an answer, unless the model has none such."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Any, owner: type) -> Any:
        if wrapper is None:
            return self
        if not hasattr(wrapper._model, self._name):
            raise AttributeError(f"{type(wrapper._model).__name__} has no {self._name!r}")
        return getattr(wrapper.model, self._name)


class Forwarding:
    """All that is public in a classifier, a regressor or a `PerKey` of one."""

    learn_one = _Forwarded()
    learn_many = _Forwarded()
    test_then_learn_many = _Forwarded()
    predict_one = _Forwarded()
    predict_many = _Forwarded()
    predict_proba_one = _Forwarded()
    predict_proba_many = _Forwarded()
    predict_interval_many = _Forwarded()
    logpdf = _Forwarded()
    debug_one = _Forwarded()
    classes_ = _Forwarded()
    class_counts = _Forwarded()
    feature_weights = _Forwarded()
    is_sufficient = _Forwarded()

    get = _Forwarded()
    keys = _Forwarded()
    values = _Forwarded()
    items = _Forwarded()
    dropped = _Forwarded()
    skipped = _Forwarded()
    on_drop = _Forwarded()

    # Their arguments, but for `capacity` and `model`, which a `LateLabels` has of its own.
    absent = _Forwarded()
    alpha = _Forwarded()
    bandwidth = _Forwarded()
    bandwidth_factor = _Forwarded()
    bins = _Forwarded()
    bounds = _Forwarded()
    category_limit = _Forwarded()
    cell_limit = _Forwarded()
    class_limit = _Forwarded()
    feature_limit = _Forwarded()
    half_life = _Forwarded()
    index = _Forwarded()
    joint = _Forwarded()
    k = _Forwarded()
    keep = _Forwarded()
    kernel = _Forwarded()
    key = _Forwarded()
    key_limit = _Forwarded()
    label_delay = _Forwarded()
    min_count = _Forwarded()
    nominal_attributes = _Forwarded()
    priors = _Forwarded()
    recency = _Forwarded()
    scale = _Forwarded()
    seed = _Forwarded()
    time_feature = _Forwarded()
