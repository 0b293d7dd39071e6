"""Prometheus's queries, names and durations. Times are in milliseconds, as it keeps them."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from streamdens.io.errors import InputError, excerpt, log
from streamdens.io.prometheus.endpoint import Endpoint, Unanswered

USUAL_INTERVAL = 60_000
_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_PART = re.compile(r"(\d{1,9})(ms|[smhdw])")
_PLAIN_NAME = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LABEL = re.compile(rf"({_PLAIN_NAME.pattern}|{_QUOTED})=({_QUOTED})")

Steps = dict[int, list[tuple[str, float]]]
"""The name and value of each series, in the order of their names, by time."""


class Api:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._has_warned = endpoint, False

    def time(self) -> int:
        """Give the server's time, which may differ from this machine's."""
        return round(1000 * float(self._data("query", query="time()")["result"][0]))

    def scrape_interval(self) -> int:
        """Give the commonest among its jobs. Other servers with this API have no such route."""
        try:
            text = self._data("status/config").get("yaml", "")
        except Unanswered as error:
            if error.status not in (400, 404, 405, 501):
                raise
            return USUAL_INTERVAL
        found = re.findall(r"^\W*scrape_interval: (\w+)", text, re.MULTILINE)
        if not found:
            return USUAL_INTERVAL
        return milliseconds(statistics.mode(found[1:] or found), "scrape_interval")

    def range(self, query: str, first: int, last: int, step: int) -> Steps:
        times = {"start": first / 1000, "end": last / 1000, "step": f"{step}ms"}
        try:
            found = self._data("query_range", query=query, **times)["result"]
        except Unanswered as error:
            if error.status == 400 and "bad_data" in str(error):
                raise InputError(
                    f"Prometheus refuses the query {excerpt(query)}: {error}"
                ) from None
            raise
        steps: Steps = defaultdict(list)
        named = {series_name(each["metric"]): each.get("values", ()) for each in found}
        for name in sorted(named):
            for time, value in named[name]:
                steps[round(1000 * time)].append((name, float(value)))
        return steps

    def _data(self, route: str, **form: object) -> Any:
        body = (urlencode(form), "application/x-www-form-urlencoded") if form else ()
        try:
            reply = msgspec.json.decode(self._endpoint.ask(f"/api/v1/{route}", *body))
            data = reply["data"]
        except (msgspec.DecodeError, KeyError, TypeError):
            raise Unanswered("its reply is not that of Prometheus") from None
        if reply.get("warnings") and not self._has_warned:
            self._has_warned = True
            log.warning(f"Prometheus warns: {excerpt(reply['warnings'], 300)}")
        return data


def milliseconds(duration: str, option: str) -> int:
    """Read a duration as Prometheus writes it.

    >>> milliseconds("1m30s", "--step"), milliseconds("0", "--history")
    (90000, 0)
    """
    if duration != "0" and (not duration or _PART.sub("", duration)):
        raise InputError(f"{option} is a duration such as 30s or 2w, not {excerpt(duration)}")
    return sum(int(count) * _UNITS[unit] for count, unit in _PART.findall(duration))


def series_name(labels: Mapping[str, str]) -> str:
    """Write a series as PromQL selects it.

    >>> series_name({"job": "api", "__name__": "up"})
    'up{job="api"}'
    """
    rest = dict(labels)
    metric = rest.pop("__name__") if _PLAIN_NAME.fullmatch(rest.get("__name__", "")) else ""
    pairs = [
        f"{name if _PLAIN_NAME.fullmatch(name) else _quoted(name)}={_quoted(rest[name])}"
        for name in sorted(rest)
    ]
    return f"{metric}{{{','.join(pairs)}}}"


def labels_of(series: str) -> dict[str, str]:
    """Undo `series_name`."""
    metric, _, rest = series.partition("{")
    pairs = _LABEL.findall(rest)
    labels = {json.loads(n) if n[0] == '"' else n: json.loads(value) for n, value in pairs}
    return labels | ({"__name__": metric} if metric else {})


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
