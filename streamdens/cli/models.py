"""From `--model` and `--set` to an estimator."""

import ast
import difflib
import inspect
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import streamdens
from streamdens import inspection
from streamdens.io.errors import InputError, excerpt

CLASSIFIERS = {
    "adaptive": "AdaptiveClassifier",
    "histogram": "HistogramClassifier",
    "parzen": "ParzenClassifier",
    "knn": "KNNClassifier",
}
REGRESSORS = {"adaptive": "AdaptiveRegressor"}
QUANTILE_DENSITIES = {
    "binned": "BinnedParzenDensity",
    "histogram": "HistogramDensity",
    "parzen": "ParzenDensity",
}
DENSITIES = QUANTILE_DENSITIES | {"knn": "KNNDensity"}
DETECTORS = {"detector": "DensityDetector"}
MONITORS = {"monitor": "Monitor"}
POLICY = {"threshold", "span", "quiet", "min_severity", "direction", "hold"}
MONITORED = {"series": "SeriesDetector", "density": "DensityDetector"}

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)(s|m|min|h|d|w)")


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Read the NAME=VALUE pairs of `--set`.

    >>> parse_settings(["k=5", "kernel=box", "bounds=[0, null]", "half_life=2m"])
    {'k': 5, 'kernel': 'box', 'bounds': [0, None], 'half_life': datetime.timedelta(seconds=120)}
    """
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(f"--set takes NAME=VALUE, not {excerpt(pair)}")
        try:
            value = _parse_value(name.rpartition(".")[2], text)
        except (OverflowError, RecursionError, MemoryError):
            raise InputError(f"--set {name}: {excerpt(text)} is too large") from None
        if repr(settings.setdefault(name, value)) != repr(value):
            raise InputError(
                f"{name} is set twice, to {excerpt(settings[name])} and {excerpt(value)}"
            )
    return settings


def _parse_value(name: str, text: str) -> Any:
    if name == "time_feature":
        return text
    if name == "nominal_attributes":
        listed = parse_literal(text)
        names = listed if isinstance(listed, list) else text.strip("[]").split(",")
        return [str(name).strip() for name in names]
    return (name in ("half_life", "span", "hold") and parse_duration(text)) or parse_literal(text)


def parse_duration(text: str) -> timedelta | None:
    if not (duration := _DURATION.fullmatch(text)):
        return None
    with suppress(OverflowError):
        return timedelta(**{_UNITS[duration[2][0]]: float(duration[1])})
    raise InputError(f"the duration {text} is too large")


def parse_literal(text: str) -> Any:
    """Read JSON or a Python literal, and take anything else as a word."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            value = parse(text)
            return list(value) if isinstance(value, tuple) else value
    return text


@dataclass(frozen=True)
class Recipe:
    """The model that the user asked for, among a command's `choices`. The first is the default."""

    choices: Mapping[str, str]
    choice: str | None
    settings: dict[str, Any]
    defaults: dict[str, Any] = field(default_factory=dict)
    """Arguments for a new model, if it takes them and `settings` does not."""

    def build(self, more_defaults: Mapping[str, Any] = {}) -> Any:
        kind = getattr(streamdens, self.choices[self.choice or next(iter(self.choices))])
        return _construct(kind, self.settings, {**self.defaults, **more_defaults})

    def check(self, model: Any, path: Path | None) -> None:
        """Refuse a saved model that is not the one asked for."""
        model = inspection.innermost(model)
        saved = type(model).__name__
        allowed = [self.choices[self.choice]] if self.choice else list(self.choices.values())
        if saved not in allowed:
            raise InputError(f"{path} holds {saved}, but this run needs {' or '.join(allowed)}")
        arguments = arguments_of(model)
        for name, value in self.settings.items():
            if name not in arguments:
                raise InputError(f"--set {name}: the {saved} in {path} has no such argument")
            if saved == "Monitor" and name in POLICY:
                continue
            if _comparable(value) != _comparable(arguments[name]):
                raise InputError(
                    f"{path} was made with {name}={arguments[name]}, not {value}; "
                    "leave out that --set, or start a new state file"
                )

    def set_policy(self, model: Any) -> None:
        """Give saved monitors the policy that was asked for. They keep what they have learnt."""
        if type(template := inspection.innermost(model)).__name__ != "Monitor":
            return
        policy = {name: value for name, value in self.settings.items() if name in POLICY}
        keyed = inspection.wrapper(model, "PerKey")
        try:
            template.mutate(policy) if keyed is None else keyed.mutate({"model": policy})
        except (ValueError, TypeError) as error:
            raise InputError(f"--set: {error}") from error


def arguments_of(model: Any) -> dict[str, Any]:
    """Give a model's arguments under the names that `--set` takes."""
    arguments = inspection.arguments(inspection.innermost(model))
    if (detector := arguments.get("detector")) is not None:
        words = {kind: word for word, kind in MONITORED.items()}
        inner = arguments_of(detector)
        zone = {"time_zone": arguments["time_zone"] or inner.get("time_zone")}
        return arguments | {"detector": words[type(detector).__name__]} | inner | zone
    if (density := arguments.get("density")) is not None:
        words = {kind: word for word, kind in DENSITIES.items()}
        arguments["density"] = words[type(density).__name__]
        arguments |= {f"density.{name}": value for name, value in arguments_of(density).items()}
    return arguments


def _comparable(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def _construct(kind: type, settings: dict[str, Any], defaults: dict[str, Any]) -> Any:
    taken = list(inspect.signature(kind).parameters)
    settings = {name: value for name, value in defaults.items() if name in taken} | settings
    if "density" in taken:
        settings = _with_density(settings)
    if "detector" in taken:
        settings = _with_detector(settings, taken, defaults)
    for name in settings.keys() - taken:
        close = difflib.get_close_matches(name, taken, n=1)
        hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(taken)}"
        raise InputError(f"--set {name}: {kind.__name__} has no such argument; {hint}")
    try:
        return kind(**settings)
    except (ValueError, TypeError) as error:
        raise InputError(f"--set: {error}") from error


def _with_detector(
    settings: dict[str, Any], taken: list[str], defaults: dict[str, Any]
) -> dict[str, Any]:
    """Build a monitor's detector from `detector=WORD`, and the settings that are not its own."""
    own = {name: value for name, value in settings.items() if name in taken}
    if (word := own.get("detector", "series")) not in list(MONITORED):
        raise InputError(f"--set detector must be one of {', '.join(MONITORED)}")
    rest = {name: value for name, value in settings.items() if name not in taken}
    defaults = {name: value for name, value in defaults.items() if name not in taken}
    return own | {"detector": _construct(getattr(streamdens, MONITORED[word]), rest, defaults)}


def _with_density(settings: dict[str, Any]) -> dict[str, Any]:
    """Build a detector's density from `density=WORD` and any `density.NAME=VALUE`."""
    own = {name: value for name, value in settings.items() if not name.startswith("density.")}
    inner = {name.removeprefix("density."): settings[name] for name in settings.keys() - own}
    if own.get("density") is None and not inner:
        return own
    if own.get("density") not in list(DENSITIES):
        raise InputError(f"--set density must be one of {', '.join(DENSITIES)}")
    return own | {"density": _construct(getattr(streamdens, DENSITIES[own["density"]]), inner, {})}
