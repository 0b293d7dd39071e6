"""Learning without labels, where a bare number or a flat array can stand for an event."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.estimator import Estimator
from streamdens.events.features import Event
from streamdens.events.frames import Frame
from streamdens.events.values import show
from streamdens.exceptions import UnnamedColumnsWarning


@with_arguments
class Unsupervised(Estimator):
    """The base of the densities and the detector."""

    @property
    def _supervised(self) -> bool:
        return False

    def learn_one(self, x: Event | float, w: float = 1.0, t: Any = None) -> None:
        """Learn one event: a dict of features, or a bare value if there is only one.

        Parameters
        ----------
        x
            The event.
        w
            How many events it counts for.
        t
            Its time: a datetime, ISO 8601 or Unix seconds. Only a half-life in time needs it.
        """
        if type(x) is float and len(names := self._features.names) == 1:
            self._learn({names[0]: x}, 0, w, t)
        else:
            self._learn(x if type(x) is dict else self._as_event(x), 0, w, t)

    def learn_many(self, X: Any, w: Any = None, t: Any = None) -> None:
        """Learn the rows of a data frame or an array, just as a loop of `learn_one` would.

        A 1-D array is many values of one feature. `w` and `t` have a value for each row, or one
        for all. If any row is refused, none is learnt. If it is interrupted, the rows up to some
        point are kept, and `n_events` shows how many.
        """
        self._learn_batch(self._frame(X), None, w, t)

    def _as_event(self, x: Any) -> Event:
        if hasattr(x, "items"):
            return x
        return {self._only_feature(0): x[()] if isinstance(x, np.ndarray) else x}

    def _only_feature(self, default: Hashable) -> Hashable:
        names = self._features.names
        if len(names) > 1:
            raise ValueError(f"this needs a model of one feature, but it has {show(names)}")
        return names[0] if names else default

    def _frame(self, X: Any) -> Frame:
        """Name an array's columns after the features, in the order of `features`."""
        frame = Frame.of(X)
        if frame.is_flat and frame.length:
            (name,) = frame.columns
            is_known = name != 0 and name in self._features.columns
            frame.rename([name if is_known else self._only_feature(name)])
        elif not frame.is_named and frame.length and self._has_named_features():
            names = self.features
            if len(names) != len(frame.columns):
                raise ValueError(
                    f"X has {len(frame.columns)} columns, for the features {show(names)}"
                )
            if len(names) > 1:
                self._warn_once(
                    UnnamedColumnsWarning,
                    f"an array's columns have no names, so they are read as {names}: pass a data "
                    "frame to be sure",
                )
            frame.rename(names)
        return frame
