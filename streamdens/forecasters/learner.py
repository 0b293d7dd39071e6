"""How events get from the caller to a forecaster's state, and how that is saved and merged."""

from __future__ import annotations

import copy
import math
import numbers
from collections.abc import Collection, Hashable
from typing import Any, Literal, Self

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.model import Model
from streamdens.base.options import checked_features
from streamdens.base.transactions import Steps
from streamdens.compiled.fields import Floats
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import Arrays
from streamdens.events import arguments, times
from streamdens.events.calendars import Calendar
from streamdens.events.features import Event, Features
from streamdens.events.frames import as_column
from streamdens.events.times import NO_TIME
from streamdens.events.values import show
from streamdens.forecasters.effects import Effects
from streamdens.forecasters.inputs import Inputs, read_inputs, without_dates
from streamdens.forecasters.intermittent import Intermittent
from streamdens.forecasters.plan import MOST_ROOM, Plan
from streamdens.forecasters.review import merged, reviewed
from streamdens.forecasters.series import Series
from streamdens.forecasters.stream import Stream
from streamdens.forecasters.timeline import Timeline
from streamdens.regressors.targets import as_target
from streamdens.storage import Snapshot

Read = tuple[float, Inputs | None, float, float, Any]  # value, features, instant, wall, and `t`

_LONGEST_GAP = 300 * times.DAY  # a wrong year is likelier than a longer one


@with_arguments
class SeriesLearner(Model):
    """A model whose state is one `Stream`, which a review may replace."""

    seed: int | None = 0
    time_zone: str | None = None
    time_feature: Hashable | None = None
    nominal_attributes: Collection[Hashable] | None = None
    absent: Literal["missing", "zero"] = "missing"
    feature_limit: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.seed, (numbers.Integral, type(None))):
            arguments.refuse("seed", self.seed, "a whole number")
        if not isinstance(self.time_feature, Hashable):
            arguments.refuse("time_feature", self.time_feature, "a feature's name")
        self._calendar = Calendar(self.time_zone)
        self._features = self._make_features()
        self._summary = self._make_stream(Plan(), Effects(), Intermittent())
        self._is_unsettled = False  # whether a review or a rollback may have been cut short
        self._lacks_time = True  # whether the first time may be yet to come
        self._is_plain = self.time_zone is None and self.absent == "missing"

    def _make_features(self) -> Features:
        return checked_features(
            self.nominal_attributes, self.absent, self.feature_limit, time_feature=self.time_feature
        )

    def _make_stream(self, plan: Plan, effects: Effects, intermittent: Intermittent) -> Stream:
        series = Series(plan, int(self.seed or 0) % 2**63)
        return Stream(
            timeline=Timeline(), effects=effects, series=series, intermittent=intermittent
        )

    @property
    def n_events(self) -> int:
        """How many values it has been given."""
        with self._lock:
            self._recover()
            return self._summary.events

    @property
    def nbytes(self) -> int:
        """The bytes that the model holds in arrays, caches included."""
        return self._summary.nbytes

    def _known_features(self) -> Features:
        return self._features

    def _read(self, y: Any, x: Event | None, t: Any) -> Read:
        """Check an event. Nothing changes."""
        value, inputs = as_target(y), None
        if x is not None or self._features.names:
            inputs = read_inputs(self._features, self._summary.effects, {} if x is None else x)
        if t is not None:
            return value, inputs, *self._calendar.read(t), t
        if x is None or self.time_feature is None:
            return value, inputs, NO_TIME, NO_TIME, None
        t = x.get(self.time_feature)
        return value, inputs, *self._calendar.read(t, self.time_feature), t

    def _learn(
        self, value: float, inputs: Inputs | None, instant: float, wall: float, t: Any
    ) -> None:
        self._is_unsettled = True
        is_first_time = self._lacks_time and not math.isnan(instant)
        if is_first_time or (inputs is not None and (inputs.features or inputs.columns)):
            self._atomically(self._learn_unusual, value, inputs, instant, wall, t)
        else:
            if inputs is not None:
                self._summary.effects.inputs[:] = inputs.row
            if self._summary.learn(value, instant, wall):
                self._atomically(self._review)
        self._is_unsettled = False

    def _learn_unusual(
        self, value: float, inputs: Inputs | None, instant: float, wall: float, t: Any
    ) -> None:
        """Take what is new in an event, and learn it."""
        timeline, effects = self._summary.timeline, self._summary.effects
        if not math.isnan(instant):
            if math.isnan(timeline.pace.now):
                timeline.is_naive = _is_naive(t)
            self._lacks_time = False
        if inputs is not None:
            self._features.admit(inputs.features)
            effects.add_columns(inputs.row, inputs.columns)
            self._summary.intermittent.grow(len(effects.sources))
        if self._summary.learn(value, instant, wall):
            self._review()

    def _learn_all(
        self, ys: list[Any], xs: list[Any], instants: Floats, walls: Floats, t: Any
    ) -> None:
        values, trial = list(map(as_target, ys)), copy.deepcopy(self._features)
        for x in filter(None, map(without_dates, xs)):
            trial.known_values(x)
            trial.check_room(new := trial.newcomers(x)[0])
            trial.admit(new)
        timed = np.flatnonzero(~np.isnan(instants))
        first = as_column(t, exact=True)[timed[0]] if len(timed) else None
        for value, x, instant, wall in zip(
            values, xs, instants.tolist(), walls.tolist(), strict=True
        ):
            self._learn(*self._read(value, x, NO_TIME)[:2], instant, wall, first)

    def _review(self) -> None:
        self._summary = reviewed(self._summary)

    def _recover(self) -> None:
        super()._recover()
        if self._summary.is_due and not self._is_changing:
            self._atomically(self._review)
        self._is_unsettled = self._is_changing

    def _present(self) -> Stream:
        """Return the state to forecast from.

        Events after a long gap wait until the next ones confirm their time. Meanwhile a forecast
        takes them at their word, in a copy, unless they are further ahead than the history is long.
        """
        timeline = self._summary.timeline
        if not timeline.held:
            return self._summary
        newest = timeline.held_instants[timeline.held - 1]
        if newest - timeline.pace.now > min(MOST_ROOM * timeline.step, _LONGEST_GAP):
            return self._summary
        twin = self._restored(self._summary.export(0), len(self._features.names))
        twin.timeline.pace.now = newest
        twin.release(False)
        return reviewed(twin, has_inputs=False)

    def _backup(self) -> Steps:
        features, count = self._features, len(self._features.names)
        return [*super()._backup(), self._summary.backup(), lambda: features.keep_first(count)]

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        snapshot.features, snapshot.nominal = (
            list(self._features.names),
            list(self._features.nominal),
        )
        snapshot.arrays = self._summary.export(0)
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        new = dict(zip(snapshot.features, map(bool, snapshot.nominal), strict=True))
        if len(new) != len(snapshot.features):
            raise ValueError("a feature is listed twice")
        features = self._make_features()
        features.check_room(new)
        features.admit(new)
        self._features, self._summary = features, self._restored(snapshot.arrays, len(new))
        self._is_unsettled = self._lacks_time = True

    def _restored(self, arrays: Arrays, inputs: int) -> Stream:
        periods, columns = arrays["cycles.periods"].tolist(), len(arrays["effects.sources"])
        plan = Plan(float(arrays["timeline.step"]), len(arrays["history.values"]), tuple(periods))
        is_sized = arrays["effects.ridge.squares"].size >= columns * columns
        if not plan.is_possible() or not is_sized or (columns and not inputs):
            raise ValueError("its step, its seasons and its sizes contradict each other")
        cycles, cells = (len(arrays[f"intermittent.{name}"]) for name in ("periods", "factors"))
        intermittent = Intermittent(columns, cycles, cells)
        stream = self._make_stream(plan, Effects(inputs, columns), intermittent)
        stream.restore(arrays, Layout(), 0)
        return stream

    def _absorb(self, other: Self) -> None:
        """The features' effects are those of the model whose series has got further."""
        kinds = dict(zip(other._features.names, other._features.nominal, strict=True))
        for name, is_nominal in zip(self._features.names, self._features.nominal, strict=True):
            if kinds.get(name, is_nominal) != is_nominal:
                raise ValueError(
                    f"cannot merge: feature {show(name)} is numeric in one model and nominal in "
                    "the other. List it in nominal_attributes"
                )
        if not other._summary.events:
            return
        mine, theirs, self._lacks_time = self._summary, other._summary, True
        if mine.timeline.pace.now > theirs.timeline.pace.now:
            self._summary = merged(theirs, mine)
        else:
            self._features = other._features
            self._summary = merged(mine, theirs) if mine.events else theirs


def _is_naive(t: Any) -> bool:
    date = times.parse(t) if isinstance(t, str) else t
    return date is not None and times.is_date(date) and math.isnan(times.split(date)[1])
