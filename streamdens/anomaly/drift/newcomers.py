"""Changes that show as values which a feature has never had."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift.bursts import runs_in
from streamdens.anomaly.drift.changes import Change, Describer
from streamdens.anomaly.drift.contrasts import VALUES
from streamdens.anomaly.drift.cusum import SHORTEST_RUN
from streamdens.anomaly.drift.explanation import BEYOND_BURSTS, Explanation
from streamdens.anomaly.drift.novelty import RECENT
from streamdens.anomaly.drift.samples import LATEST, in_order
from streamdens.anomaly.drift.sides import Sides, present
from streamdens.compiled.fields import Floats

FEWEST_NEWCOMERS = 8  # categories, for them to be told of together

_FEWEST_RETURNS = 5  # runs of one new category
_TAKES_OVER = 0.5  # a new category with this share, as each day's date has, is a change of level
_MORE_NEW = 0.08  # as a share of the values
_SURE_SURGE = 14.0  # in ln likelihood
_OFF_GRID = 0.5  # the share of the latest values among the known ones that must equal none


class Newcomers:
    """Each method takes a feature's column j."""

    def __init__(self, explanation: Explanation, describe: Describer) -> None:
        self.explanation, self.describe = explanation, describe
        self.state, self.rows, self.events = explanation.state, explanation.rows, describe.event
        self.history, self.samples = self.state.history, self.state.samples
        self.are_first = in_order(self.state.seen.is_first, self.events) > 0

    def few(self, j: int) -> Change | None:
        """Tell of new values that no test of the level has found."""
        return self._category(j) if self.state.layout.nominal[j] else self._numbers(j)

    def _category(self, j: int) -> Change | None:
        """Tell of a new category that keeps coming back, where hardly any used to be new."""
        if not self.history.had_settled(j, self.events):
            return None
        events, line = self.events, self.rows[j]
        for code in self._firsts(j, len(line)).tolist():
            since = line[np.argmax(line == code) :]
            after, start = present(since), events - len(since)
            # One ID of many must outlast a burst.
            later = after[LATEST // 2 :] if j in self.explanation.ids else after
            keeps_coming = np.sum(runs_in(later)[0] == code) >= _FEWEST_RETURNS
            is_untold = start >= self.history.changed_at[j, VALUES]
            is_minor = len(after) >= SHORTEST_RUN and np.mean(after == code) < _TAKES_OVER
            before = self.samples.between(j, events, start - 8 * len(line), start)
            if keeps_coming and is_untold and is_minor and len(before):
                return self.describe.newcomer(j, Sides(before, after), code)
        return None

    def _numbers(self, j: int) -> Change | None:
        """Tell of a feature with few values that now takes others between them, as in a new unit.

        New values beyond the known ones may be mere wander, so each gap between those counts once.
        """
        line, are_first = self.rows[j], self.are_first[j]
        before, is_old = present(line[:-RECENT]), np.arange(LATEST) < LATEST - RECENT
        if self.events - self.history.changed_at[j, VALUES] < LATEST or len(before) < RECENT:
            return None
        recurring = self.samples.recurring(j, self.events, self.events - RECENT)
        known = np.union1d(present(line[is_old & ~are_first]), recurring)
        cells = known.searchsorted(line) + known.searchsorted(line, "right")
        is_inside = ~is_old & (cells > 0) & (cells < 2 * len(known))
        if not (is_new := is_inside & are_first).any():
            return None
        if _are_on_grid(line[is_new], known):
            return None
        start = int(is_new.argmax())
        taken = np.unique(cells[start:][is_inside[start:]])
        count = len(np.unique(cells[is_new]))
        usual = (are_first[is_old].sum() + 0.25) / (len(np.unique(before)) + 1)
        is_sure = self.state.seen.surge(count, len(taken), usual) > _SURE_SURGE
        if not (is_sure and count >= _OFF_GRID * len(taken)):
            return None
        sides = Sides(before, present(line[start:]))
        return self.describe.newcomers(j, sides, line[start:][are_first[start:]])

    def many_categories(self, j: int, sides: Sides, run: int) -> Change | None:
        """Tell of new categories if far more runs are of them than just before."""
        if not len(latest := present(self.rows[j])[-len(sides.after) :]):
            return None
        newcomers = self._firsts(j, len(latest))
        usual, runs = self.history.usual_novelty(j, run), len(runs_in(latest)[0])
        if math.isnan(usual):  # the stream is young, so the earlier values are its first
            usual = (len(np.unique(sides.before)) - 1) / len(runs_in(sides.before)[0])
        more = max(_MORE_NEW, BEYOND_BURSTS * math.sqrt(usual * (1 - usual) / runs))
        if len(newcomers) < max(FEWEST_NEWCOMERS, (usual + more) * runs):
            return None
        return self.describe.newcomers(j, Sides(sides.before, latest), newcomers)

    def _firsts(self, j: int, values: int) -> Floats:
        """Return those of a feature's last so many values that were new."""
        is_present = ~np.isnan(self.rows[j])
        return self.rows[j, is_present][-values:][self.are_first[j, is_present][-values:]]


def _are_on_grid(values: Floats, known: Floats) -> bool:
    """Tell whether most values are a whole number of the known ones' least step from them."""
    step = np.diff(known).min(initial=math.inf)
    rests = np.abs(values - known[0]) % step
    return bool(np.median(np.minimum(rests, step - rests)) < 1e-3 * step)
