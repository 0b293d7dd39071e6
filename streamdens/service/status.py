"""What the page and the metrics show of a run. Only the runner's thread may ask."""

import time
from collections import deque
from collections.abc import Hashable
from typing import Any

from streamdens import inspection
from streamdens.io.reading.parser import Observation
from streamdens.run import Monitoring, Runner
from streamdens.run.jobs.supervised import Supervision
from streamdens.run.summary import key_figures, key_name
from streamdens.service.traces import Traces, seconds_of

SPEED_SECONDS, SCORE_SAMPLES = 10, 300
# A recent score is the mean over at least this many answers, once there have been so many.
SCORE_WINDOW = 500
KEYS_SHOWN, FEATURES_SHOWN, INCIDENTS_SHOWN = 12, 8, 50

Tally = dict[str, tuple[float, int]]


class Status:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._job, self._board = runner, runner._job, runner._feeder.board
        job, columns = self._job, self._job.context.columns
        self._keyed = inspection.wrapper(job.model, "PerKey")
        self._paces: deque[tuple[float, int]] = deque(maxlen=SPEED_SECONDS)
        self._tallies: deque[tuple[float, Tally]] = deque(maxlen=SCORE_SAMPLES)
        self._latest_time: Any = None
        has_series = isinstance(job, Monitoring) or hasattr(job.model, "forecast")
        self._traces = Traces(job.model, (*columns.keys,), columns.only) if has_series else None
        runner._feeder.on_event = self._watch
        self.sample()

    def sample(self) -> None:
        """Note the counts once a second, so that a recent figure is a difference of two."""
        now = time.monotonic()
        if self._paces and now - self._paces[-1][0] < 1:
            return
        self._paces.append((now, self._runner.events))
        if isinstance(self._job, Supervision):
            tally = self._job.tally()
            if not self._tallies or tally != self._tallies[-1][1]:
                self._tallies.append((time.time(), tally))

    def figures(self) -> dict[str, Any]:
        """Give the figures that are single numbers, by their names as metrics."""
        return self._counts() | {
            "model_bytes": self._job.model.nbytes,
            "saved_timestamp_seconds": self._runner._feeder.checkpoints.saved_at,
            "lag_seconds": self._lag(),
        }

    def report(self, chosen: str | None, find: str) -> dict[str, Any]:
        """Give all that the page draws, for the key of that name and the keys with some text."""
        source, board = self._runner._source, self._board
        checkpoints = self._runner._feeder.checkpoints
        since, events = self._paces[0] if self._paces else (0.0, self._runner.events)
        names = {key_name(key): key for key in self._keyed or ()}
        opened = list(board.open.values()) if board else []
        troubled = [name for name in map(self._name_in, reversed(opened)) if name in names]
        found = [n for n in dict.fromkeys([*troubled, *sorted(names)]) if find.lower() in n.lower()]
        chosen = chosen if chosen in names else next(iter(troubled or sorted(names)), None)
        key = None if chosen is None else names[chosen]
        return {
            "job": type(self._job).__name__,
            "source": source.name if source.key or source.header else None,
            "outage": source.outage,
            "figures": self._counts(),
            "speed": (self._runner.events - events) / max(time.monotonic() - since, 1.0),
            "lag": self._lag(),
            "fraction_read": source.fraction_read(),
            "saves": checkpoints.path is not None,
            "saved_ago": checkpoints.saved_at and time.time() - checkpoints.saved_at,
            "scores": self._recent_scores() if isinstance(self._job, Supervision) else None,
            "features": self._features(key),
            "keys": self._keyed and {"found": found[:KEYS_SHOWN], "count": len(found)},
            "key": chosen,
            "series": self._traces and self._traces.follow(key),
            "is_timed": self._traces and self._traces.is_timed,
            "open": board and self._named(opened),
            "recent": board and self._named(board.recent),
        }

    def _watch(self, event: Observation) -> None:
        if event[3] is not None:
            self._latest_time = event[3]
        if self._traces:
            self._traces.add(event)

    def _counts(self) -> dict[str, Any]:
        job, board = self._job, self._board
        counts = {"events": self._runner.events, "rejected": job.context.rejects.count}
        if board and isinstance(job, Monitoring):
            counts["open_incidents"] = len(board.open)
        return counts | job.figures() | key_figures(job.model)

    def _lag(self) -> float | None:
        """How old the latest event of a live source is, by its own time."""
        if self._latest_time is None or not self._runner._source.is_live:
            return None
        return time.time() - seconds_of(self._latest_time)

    def _recent_scores(self) -> dict[str, list[list[float]]]:
        samples, start = list(self._tallies), 0
        scores: dict[str, list[list[float]]] = {}
        counts = [max(count for _, count in tally.values()) for _, tally in samples]
        for end, (moment, tally) in enumerate(samples):
            while counts[end] - counts[min(start + 1, end)] >= SCORE_WINDOW:
                start += 1
            for name, (total, count) in tally.items():
                total_before, count_before = samples[start][1][name]
                if count > count_before:
                    mean = (total - total_before) / (count - count_before)
                    scores.setdefault(name, []).append([moment, mean])
        return scores

    def _features(self, key: Hashable) -> list[tuple[str, float]] | None:
        model = self._keyed.get(key) if self._keyed else inspection.innermost(self._job.model)
        if not hasattr(type(model), "feature_weights"):
            return None
        weights = model.feature_weights if model.n_events else {}
        ranked = sorted(weights.items(), key=lambda pair: -pair[1])
        return [(str(name), weight) for name, weight in ranked[:FEATURES_SHOWN]]

    def _named(self, notices: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [each | {"key": self._name_in(each)} for each in notices[::-1][:INCIDENTS_SHOWN]]

    def _name_in(self, notice: dict[str, Any]) -> str | None:
        parts = tuple(notice["key"].values())
        return key_name(inspection.key_of(self._keyed, parts)) if parts else None
