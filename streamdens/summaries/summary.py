"""What every model's state does the same way: take events, forget, merge and answer in bulk."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, ClassVar

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed, part
from streamdens.compiled.layout import Layout
from streamdens.compiled.locks import UNLOCKED, is_open
from streamdens.compiled.objects import Object, address, as_bytes, as_float, as_integer, hand_over
from streamdens.compiled.state import State, own_keys
from streamdens.compiled.threads import threaded
from streamdens.events.arguments import LARGEST
from streamdens.events.reader import IN_ROW, UNUSUAL, Reader
from streamdens.summaries.clock import Clock
from streamdens.summaries.ticket import Ticket

# What compiled code leaves to Python, because it is rare and reads better in NumPy. The event has
# been learnt in the first two cases, and not in the others.
NOTHING, MAINTAIN, MOVE_LANDMARK, READ_EVENT = range(4)
_ENDLESS = 2**61  # events
ANY_KEYS = 2**62  # a query may have any number of features that were never learnt


class Summary(State):
    """The whole state of a model. An event or a query arrives in `row`.

    A subclass provides `add`, `absorb` and `class_weights`, with `refresh` if it has a schedule.
    One that estimates densities also provides `log_density` and `likelihoods`.
    """

    is_refresh_repeatable: ClassVar = False
    """Whether a refresh that was cut short is made good by doing it again."""
    may_learn_at_once: ClassVar = False

    clock: Clock = part()
    reader: Reader = part()
    ticket: Ticket = part()
    skips_empty: bool = fixed()  # an event with no values says nothing about a density
    row: Floats = cached("features")
    left_to_do: int = cached()
    is_refresh_due: bool = cached()
    is_all_known: bool = cached()  # of the event last read: each of its keys has a column

    def __init__(self, **values: Any) -> None:
        own_keys(self)  # Python reads from it for every event
        super().__init__(**{"reader": Reader(), "ticket": Ticket(), **values})

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        """Count the row, and tell whether a refresh is due."""
        raise NotImplementedError

    @inner
    def on_change(self) -> None:
        """Drop whatever has been kept of the last answer, since learning has outdated it."""

    def learn_at_once(self, lines: Iterable[Floats], labels: Ints, weights: Floats) -> bool:
        """Learn many rows, given a line a feature, if there is a faster way than one by one.

        It learns all or none, needs no room for them, and declines any value that is not finite.
        """
        return False

    def check_layout(self, layout: Layout) -> None:
        """Raise if these features would take the summary past a limit."""

    def catch_up(self) -> None:
        """Work out what a refresh has left for the first query after it."""

    def refresh(self) -> None:
        """Redo whatever is worked out on a schedule."""

    def absorb(self, other: Summary) -> None:
        """Add what `other` holds. It has the same layout and landmark, and may be used up."""
        raise NotImplementedError

    @inner
    def class_weights(self) -> Floats:
        raise NotImplementedError

    @inner
    def log_density(self, label: int) -> float:
        """Return log p(row | label)."""
        raise NotImplementedError

    @inner
    def factors(self) -> int:
        """Return the number of independent factors that the density is a product of."""
        return 1

    @inner
    def likelihoods(self, factor: int, out: Floats) -> float:
        """Write p(row | class) up to a constant, and return how many events speak for it."""
        raise NotImplementedError

    @inner
    def predict(self, out: Floats) -> None:
        """Write P(class | row), if the summary has its own way to that in place of Bayes' rule."""
        raise NotImplementedError

    @inner
    def clip_row(self) -> bool:
        """Bring the row's values within range, and tell whether it has any."""
        row, has_values = self.row, False
        for j in range(len(row)):
            if abs(row[j]) > LARGEST:
                row[j] = math.copysign(LARGEST, row[j])
            has_values |= not math.isnan(row[j])
        return has_values

    @inner
    def take_row(self, rows: Table, i: int) -> None:
        for j in range(len(self.row)):
            self.row[j] = rows[j, i]

    @inner
    def take_event(self, x: Object, spare_keys: int) -> bool:
        """Read `x` into the row, and tell whether it can be used without a look from Python."""
        others = self.reader.read(address(x), self.row)
        self.is_all_known = others == 0 and not self.reader.is_in_row(address(x))
        is_ordinary = UNUSUAL < others <= spare_keys and (others == 0 or self.clip_row())
        return is_ordinary and not self.needs_maintenance()

    @inner
    def needs_maintenance(self) -> bool:
        return self.is_refresh_due or self.clock.events >= self.clock.room

    def only_needs_repeatable_refresh(self) -> bool:
        is_learnt = self.left_to_do == MAINTAIN
        return self.is_refresh_repeatable and is_learnt and self.clock.events < self.clock.room

    def maintain(self) -> None:
        """Refresh and grow, as far as the last event has made that due."""
        if self.is_refresh_due:
            self.refresh()
            self.on_change()
            self.is_refresh_due = False
        if self.clock.events >= self.clock.room:
            is_full = self.clock.events >= self.events_to_fill()
            self.resize(self.layout.with_room_after(_ENDLESS if is_full else self.clock.events))

    def events_to_fill(self) -> int:
        """Return a count of events beyond which no array grows, so that growing can stop."""
        return _ENDLESS

    @method
    def is_ordinary(self, x: Object, spare_keys: int) -> bool:
        return self.take_event(x, spare_keys)

    @method
    def issue_ticket(self, is_checked: bool, t: float) -> Object:
        """Count the row that has just been answered as an event of the stream.

        The ticket is empty, and nothing is counted, if Python must first check the event.
        """
        if not (is_checked or self.is_all_known):
            return hand_over(as_bytes(self.ticket.values[:0]))
        self.clock.passed += 1
        self.clock.follow(t)
        self.note_answer(self.ticket.blank(self.clock.passed))
        return hand_over(as_bytes(self.ticket.values))

    @inner
    def note_answer(self, notes: Floats) -> None:
        """Write what learning this row later will need, and could not work out then."""

    @method
    def learn_event(
        self,
        x: Object,
        spare_keys: Object,
        label: Object,
        w: Object,
        t: Object,
        ticket: Object,
        gate: Object,
    ) -> int:
        """Learn `x`, unless it must be read in Python: it has a new feature or an unusual value.

        After any other result than NOTHING or READ_EVENT, the caller must call `finish`. It also
        leaves `x` to Python unless `gate` is open, so a caller that holds the lock passes UNLOCKED.
        The numbers come as objects, since Numba's own reading of them doubles the cost of a call.
        """
        if not is_open(gate):
            return READ_EVENT
        self.ticket.take(address(ticket))
        if not self.take_event(x, as_integer(address(spare_keys))):
            return READ_EVENT
        return self.learn(as_integer(address(label)), as_float(address(w)), as_float(address(t)))

    @inner
    def learn(self, label: int, w: float, t: float) -> int:
        self.left_to_do = NOTHING
        if self.clip_row() or not self.skips_empty:
            time = self.clock.time_of(t, self.ticket.number())
            if self.clock.is_behind(time):
                self.left_to_do = MOVE_LANDMARK
            else:
                if not self.ticket.number():
                    self.clock.follow(t)
                self.is_refresh_due = self.add(label, w * self.clock.tick(time), time)
                self.on_change()
                self.left_to_do = MAINTAIN if self.needs_maintenance() else NOTHING
        return self.left_to_do

    def finish(self, label: int, w: float, t: float) -> None:
        """Do what `learn` has left to Python."""
        if self.left_to_do == MOVE_LANDMARK:
            self.move_landmark(self.clock.time_of(t, self.ticket.number()))
            ticket = self.ticket.values[: self.ticket.length].tobytes()
            self.learn_event(IN_ROW, 0, label, w, t, ticket, UNLOCKED)
        self.maintain()

    @method
    def learn_rows(
        self, rows: Table, labels: Ints, weights: Floats, times: Floats, start: int
    ) -> int:
        """Learn from row `start` on. Return the first row that must be finished, or their count."""
        self.ticket.length = 0
        for i in range(start, len(labels)):
            self.take_row(rows, i)
            if self.learn(labels[i], weights[i], times[i]) != NOTHING:
                return i
        return len(labels)

    @method
    def logpdf_of(self, x: Object, label: int) -> float:
        """Return the log density of `x`, or NaN if it must be read in Python."""
        return self.logpdf(label) if self.take_event(x, ANY_KEYS) else math.nan

    @inner
    def logpdf(self, label: int) -> float:
        self.clip_row()
        return self.log_density(label)

    @threaded
    def logpdf_block(self, rows: Table, label: int, out: Floats) -> None:
        for i in range(len(out)):
            self.take_row(rows, i)
            out[i] = self.logpdf(label)

    @method
    def test_then_learn_rows(
        self, rows: Table, labels: Ints, weights: Floats, times: Floats, start: int, out: Floats
    ) -> int:
        """Like `learn_rows`, but first write each row's log density."""
        self.ticket.length = 0
        for i in range(start, len(labels)):
            self.take_row(rows, i)
            out[i] = self.logpdf(labels[i]) if self.clock.events else -math.inf
            if self.learn(labels[i], weights[i], times[i]) != NOTHING:
                return i
        return len(labels)

    def extent(self, j: int) -> tuple[float, float]:
        """Return a range that holds nearly all of a numeric feature's values."""
        raise NotImplementedError

    def move_landmark(self, time: float) -> None:
        self.fade(self.clock.move_landmark(time))

    def merge(self, other: Summary) -> None:
        """Become the summary of both streams. Streams counted in events both end now."""
        mine, theirs = self.clock, other.clock
        events, passed = mine.events + theirs.events, mine.passed + theirs.passed
        now = max(mine.newest, theirs.newest) if mine.timed else passed
        for side in self, other:
            side.resize(side.layout.with_room_after(events))
            side.move_landmark(now if mine.timed else side.clock.newest)
            if not mine.timed:
                side.stretch(passed / side.clock.passed)
        mine.events, mine.passed, mine.newest, mine.landmark = events, passed, now, now
        mine.pace.absorb(theirs.pace)
        self.absorb(other)

    def stretch(self, factor: float) -> None:
        """Spread the events' numbers out, as if another stream's had come evenly between them."""
