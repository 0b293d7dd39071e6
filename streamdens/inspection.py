"""What the command and the plots need to know of any model, and how they match one to events."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from streamdens.events.spelling import id_key, label_key, name_key

if TYPE_CHECKING:  # importing a model takes a second, which `streamdens --help` should not pay
    from streamdens.base.learner import Learner
    from streamdens.base.model import Model


def arguments(model: Model) -> dict[str, Any]:
    return model._arguments()


def reading_arguments(model: Any) -> dict[str, Any]:
    """Return the arguments that are set in a model, its detector and its density."""
    found = {
        name: value for name, value in arguments(innermost(model)).items() if value is not None
    }
    for name in "detector", "density":
        found |= reading_arguments(found[name]) if name in found else {}
    return found


def key_columns(model: Any) -> tuple[Any, ...]:
    """Return the features that make up the key of a `PerKey`, if the model is or has one."""
    if not (keyed := wrapper(model, "PerKey")):
        return ()
    return tuple(keyed.key) if isinstance(keyed.key, list) else (keyed.key,)


def key_of(keyed: Any, parts: tuple[Any, ...]) -> Hashable:
    """Return the key that has these values in its columns."""
    return parts if isinstance(keyed.key, list) else parts[0]


def wrapper(model: Any, kind: str) -> Any:
    """Return the `LateLabels` or the `PerKey` that a model is or has within it, or None."""
    return next((each for each in _layers(model) if type(each).__name__ == kind), None)


def innermost(model: Any) -> Any:
    """Return the model within all wrappers. Within a `PerKey`, it has only the arguments."""
    return _layers(model)[-1]


def _layers(model: Any) -> list[Any]:
    """Return a model and those within it. Asking a `LateLabels` for `model` would make it learn."""
    layers = [model]
    while "model" in (given := arguments(layers[-1])):
        layers.append(given["model"])
    return layers


def event_checker(model: Any) -> Callable[[dict[str, Any], Any], object]:
    """Return a function of `x` and `t` that raises if the model would refuse to learn them."""
    if getattr(model, "_learns_late", False) or wrapper(model, "LateLabels") is model:
        return model._check_event
    keyed = wrapper(model, "PerKey")

    def check(x: dict[str, Any], t: Any) -> None:
        _, own, rest = keyed._route(x) if keyed else (None, model, x)
        features = own._known_features()
        if hasattr(features, "newcomers"):  # a model from another library cannot be asked
            if t is not None or features.is_timed:
                features.time_of(rest, t)
            features.known_values(rest)
            features.newcomers(rest)

    return check


def target_checker(model: Any) -> Callable[[Any, Any], object]:
    """Return a function that raises if the model would refuse a target, after some classes."""
    inner = arguments(model)["model"] if wrapper(model, "LateLabels") is model else model
    return getattr(inner, "_check_target", lambda y, coming: None)


def predictor(model: Any) -> Callable[[dict[str, Any], Any], Any]:
    """Return a `predict_proba_one` that does not make a `LateLabels` learn what is due."""
    if wrapper(model, "LateLabels") is not model:
        return model.predict_proba_one
    return lambda x, t: model._with_default(model._model.predict_proba_one(x, t))


def class_counts(model: Any) -> dict[Any, float]:
    """Return the weight of each class, over all keys. It is empty for any but a classifier."""
    counts: dict[Any, float] = {}
    keyed = wrapper(model, "PerKey")
    for each in map(class_counts, keyed.values()) if keyed else ():
        counts |= {label: counts.get(label, 0.0) + count for label, count in each.items()}
    return counts if keyed else getattr(innermost(model), "class_counts", {})


def key_speller(keyed: Any) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """Return a function that finds the key 7 for "7", and the other way round, in each column."""

    def spell(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        if None in parts or key_of(keyed, parts) in keyed:
            return parts
        others = [id_key(part) if isinstance(part, str) else str(id_key(part)) for part in parts]
        spellings = itertools.product(*map(dict.fromkeys, zip(parts, others, strict=True)))
        return next((each for each in spellings if key_of(keyed, each) in keyed), parts)

    return spell


def key_has(keyed: Any, parts: tuple[Any, ...], feature: str) -> bool:
    """Return whether a key's own model has met a feature."""
    key = key_of(keyed, parts)
    return key in keyed and feature in is_nominal(keyed[key])


def is_nominal(model: Model) -> dict[Any, bool]:
    """Return whether each feature is a category, in the order in which they were met."""
    features = model._known_features()
    return dict(zip(features.names, features.nominal, strict=True))


def extent(model: Learner, feature: Hashable) -> tuple[float, float]:
    """Return a range that holds nearly all of a numeric feature's values."""
    with model._lock:
        model._recover()
        return model._summary.extent(model._features.columns[feature])


def absent_features(model: Model, names: Iterable[str]) -> list[Hashable]:
    """Return the model's features that are not among these names, in any spelling."""
    present = set(map(name_key, names))
    return [feature for feature in is_nominal(model) if name_key(feature) not in present]


def feature_speller(usual: Iterable[Hashable], own: Iterable[Hashable]) -> Callable[[Any], Any]:
    """Return a function that gives one model's features the spellings that another has for them."""
    exact, own = set(usual), set(own)
    by_key = {name_key(name): name for name in usual if name not in own}
    return lambda name: name if name in exact else by_key.get(name_key(name), name)


def label_speller(usual: Iterable[Hashable]) -> Callable[[Any], Any]:
    by_text = {str(label): label for label in usual}
    by_key = {label_key(label): label for label in by_text.values()}
    return lambda label: by_text.get(str(label), by_key.get(label_key(label), label))


def respell(model: Model, feature: Callable[[Any], Any], label: Callable[[Any], Any]) -> None:
    """Rename the features and classes of a model, and of all within it."""
    with model._lock:
        snapshot = model._take_snapshot()
        for each in snapshot.walk():
            each.features = _respelt(each.features, feature)
            each.labels = _respelt(each.labels, label)
        model._atomically(model._restore, snapshot)


def _respelt(names: list[Any], spell: Callable[[Any], Any]) -> list[Any]:
    """Respell the names, unless two of them would then be the same."""
    new = list(map(spell, names))
    return new if len(set(new)) == len(names) else names
