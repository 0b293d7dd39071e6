"""A second tuning of the pool, for events that are not the next ones."""

from __future__ import annotations

from streamdens.adaptive.steps import step
from streamdens.classifiers.adaptive.pool import Expert, Pool
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

FRESH_QUERIES = 32  # so many may be variations on the next event
LONGEST_LEAD = 320
_LEAST_SHARE = 0.03  # of either tuning in the trials, so that it can come back
_SHARPENING_RATE = 0.3
_TRIAL_RATE = 1 / 8
_LATENESS_MARGIN, _LATENESS_DECAY = 2.0, 0.9995


class Orderless(State):
    """The powers, smoothing and sharpness that suit any event, and their say in an answer.

    The *online* tuning, which the other parts hold, is for the event right after the last lesson.
    The two share the feature weights, which would overfit the validation sample.
    """

    powers: Floats = saved("orderless.powers", "experts", low=0, high=2)
    squares: Floats = saved("orderless.squares", "experts", low=0, high=1e5)
    log_smoothing: float = saved("orderless.log_smoothing", low=-12, high=9)
    smoothing_squares: float = saved("orderless.smoothing_squares", low=0, high=1e5)
    log_sharpening: float = saved("orderless.log_sharpening", low=-6, high=6)  # added to ln β
    sharpening_squares: float = saved("orderless.sharpening_squares", low=0, high=1e5)
    rehearsals: int = saved("orderless.rehearsals", low=0, high=2**62)
    # The online tuning's share of an answer far ahead. It is high after a lasting change.
    lasting_share: float = saved("orderless.lasting_share", fill=0.1, low=0, high=1)
    # About the most events by which a label has lately been late.
    lateness: float = saved("orderless.lateness", low=0, high=2.0**63)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"experts": len(Expert) if layout.classes else 0}

    @inner
    def online_share(self, place: int, unlabelled: float) -> float:
        """Take a query's place among those since the last lesson, and the number of answers since
        then that wait for labels. Those count only beyond the lateness that was tuned for.
        """
        lead = 1 + place + max(unlabelled - _LATENESS_MARGIN * self.lateness, 0.0)
        fresh = FRESH_QUERIES / lead if lead <= LONGEST_LEAD else 0.0
        return min(max(fresh, self.lasting_share), 1.0)

    @inner
    def note_lateness(self, lateness: float) -> None:
        self.lateness = max(lateness, _LATENESS_DECAY * self.lateness * (self.lateness > 1))

    @inner
    def note_trial(self, online: float, orderless: float) -> None:
        """Take the probability that each tuning gave a label from afar: a step of online EM."""
        part = self.lasting_share * online
        share = part / (part + (1 - self.lasting_share) * orderless + 1e-30)
        share = self.lasting_share + _TRIAL_RATE * (share - self.lasting_share)
        self.lasting_share = min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)

    @inner
    def tune_sharpening(self, gradient: float) -> None:
        change, self.sharpening_squares = step(gradient, self.sharpening_squares, 0.01)
        self.log_sharpening = clip(self.log_sharpening + _SHARPENING_RATE * change, -6.0, 6.0)

    @inner
    def start_from(self, vote: Vote, pool: Pool) -> None:
        self.log_smoothing, self.smoothing_squares = vote.log_smoothing, 0.01
        for expert in range(len(pool.powers)):
            self.powers[expert], self.squares[expert] = pool.powers[expert], 0.0

    @inner
    def exchange(self, vote: Vote, pool: Pool) -> None:
        """Swap parameters with the parts that do the work. A second call swaps them back."""
        _swap(self.powers, pool.powers)
        _swap(self.squares, pool.squares)
        own = self.log_smoothing, self.smoothing_squares
        self.log_smoothing, self.smoothing_squares = vote.log_smoothing, vote.smoothing_squares
        vote.log_smoothing, vote.smoothing_squares = own

    def blend(self, other: Orderless, share: float) -> None:
        """Move `share` of the way towards another, or all the way if only that has rehearsed."""
        share = share if self.rehearsals and other.rehearsals else 1.0 * bool(other.rehearsals)
        for name in self.fields.keys() - {"rehearsals", "lateness"}:
            own = getattr(self, name)
            setattr(self, name, own + share * (getattr(other, name) - own))
        self.rehearsals = max(self.rehearsals, other.rehearsals)
        self.lateness = max(self.lateness, other.lateness)


@compiled
def _swap(a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        a[i], b[i] = b[i], a[i]
