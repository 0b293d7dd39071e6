"""Warnings that a call cannot mean what it says, or has met a limit.

A model gives each kind once. Python's filters turn one off, or make it an error that leaves the
model as it was.

Examples
--------
>>> import warnings
>>> from streamdens.exceptions import UnknownFeaturesWarning
>>> with warnings.catch_warnings():
...     warnings.simplefilter("error", UnknownFeaturesWarning)
"""

__all__ = [
    "CapacityWarning",
    "DroppedKeyWarning",
    "KeyLimitWarning",
    "RefusedEventWarning",
    "RoughQuantileWarning",
    "StaleEventWarning",
    "StreamdensWarning",
    "UnknownFeaturesWarning",
    "UnnamedColumnsWarning",
]


class StreamdensWarning(UserWarning):
    """The base of all the warnings of streamdens."""


class UnknownFeaturesWarning(StreamdensWarning):
    """Most or all of a query's names are not those of the model's features."""


class UnnamedColumnsWarning(StreamdensWarning):
    """An array's columns have no names, and were taken to be the model's `features`, in order."""


class StaleEventWarning(StreamdensWarning):
    """An event is so many half-lives older than the newest that it counts for almost nothing."""


class RefusedEventWarning(StreamdensWarning):
    """An event that waited for its label no longer fits the model, and has been dropped."""


class RoughQuantileWarning(StreamdensWarning):
    """A model from a file in format 1 knows the ranks of its old events only roughly."""


class CapacityWarning(StreamdensWarning):
    """More events wait for their labels than a `LateLabels` can hold."""


class KeyLimitWarning(StreamdensWarning):
    """A `PerKey` is full of active keys, so the events of a new key are skipped."""


class DroppedKeyWarning(StreamdensWarning):
    """A `PerKey` is full, and has dropped the model of an idle key to make room."""
