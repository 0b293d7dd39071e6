"""A run's figures in Prometheus's text format. No name or label comes from the events."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# Any other figure that is a whole number counts something, and only grows.
_LEVELS = {"waiting", "unmatched", "keys", "model_bytes", "open_incidents", "queued_requests"}


def exposition(figures: Mapping[str, Any], statuses: Mapping[int, int]) -> bytes:
    return generate_latest(_Figures(figures, statuses))


class _Figures(Collector):
    def __init__(self, figures: Mapping[str, Any], statuses: Mapping[int, int]) -> None:
        self._figures, self._statuses = figures, statuses

    def collect(self) -> Iterator[Metric]:
        for name, value in self._figures.items():
            if isinstance(value, int | float):
                is_count = isinstance(value, int) and name not in _LEVELS
                family = CounterMetricFamily if is_count else GaugeMetricFamily
                yield family(f"streamdens_{name}", f"The run's {name.replace('_', ' ')}.", value)
        replies = CounterMetricFamily("streamdens_replies", "HTTP replies.", labels=["status"])
        for status, count in sorted(self._statuses.items()):
            replies.add_metric([str(status)], count)
        yield replies
