"""Sees to it that events come oldest first: a file is turned round, and a pipe is refused."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress

from streamdens.events import times
from streamdens.io.errors import BadEvent, InputError, log
from streamdens.io.files.base import FileSource
from streamdens.io.reading.parser import RecordParser
from streamdens.io.source import TOO_LONG, Fields, Source

# Shuffled times go back in about half of their steps, and in 16 of 20 once in 100,000 files.
JUDGED_STEPS, FEWEST_STEPS, BACKWARD_SHARE = 20, 4, 0.8
JUDGED_RECORDS = 50_000
# A file's first times are also judged in stretches of these lengths, which jitter does not hide.
STRETCHES, STRETCHED_RECORDS = (8, 32, 128, 512), 4096
_ADVICE = "Each event is judged by those before it, so sort the rows by time, oldest first"


class NewestFirst(InputError):
    """A source whose times run backwards."""


class OrderCheck:
    """Tells whether a source's first steps in time, within each key, nearly all go back."""

    def __init__(self, source: Source, parser: RecordParser, is_wanted: bool) -> None:
        # A broker's partitions and a program's threads may mix their times in any way.
        self.is_open = is_wanted and parser.has_times and isinstance(source, FileSource)
        """Whether it needs to `take` more records."""
        self._source, self._parser = source, parser
        self._latest: dict[Hashable, float] = {}
        self._records = self._steps = self._backward = 0

    def arrange(self, obstacle: str | None = None) -> None:
        """Judge a regular file in advance. If need be, reverse it, or refuse with `obstacle`."""
        source = self._source
        if not self.is_open or source.is_live or not isinstance(source, FileSource):
            return
        self._parser.survey_times(source.preview())
        series: defaultdict[Hashable, list[float]] = defaultdict(list)
        try:
            with source.from_top() as records:
                for count, (_, _, fields) in enumerate(records, start=1):
                    if not isinstance(fields, BadEvent):
                        with suppress(BadEvent):  # It is reported when the run gets there.
                            key, seconds = self._key_and_seconds(fields)
                            series[key] += [] if seconds is None else [seconds]
                            if self.is_open:
                                self._step(key, seconds)
                    elif str(fields) == TOO_LONG:
                        break  # Finding the end of that line could take any time.
                    if not self.is_open and count >= STRETCHED_RECORDS:
                        break
            if self.is_open:
                self.close()
        except NewestFirst as refusal:
            if obstacle:
                raise NewestFirst(f"{refusal}, or {obstacle}") from None
            log.warning(f"{source.name} has its newest row first, so it is read from its end")
            source.reverse()
            return
        if any(_falls(series.values(), length) for length in STRETCHES):
            raise NewestFirst(
                f"{source.name} has its newest rows first, though not in strict order. {_ADVICE}"
            )

    def take(self, fields: Fields) -> None:
        self._step(*self._key_and_seconds(fields))

    def _key_and_seconds(self, fields: Fields) -> tuple[Hashable, float | None]:
        key, t = self._parser.key_and_time(*fields)
        return key, t if t is None or isinstance(t, float) else times.split(t)[0]

    def _step(self, key: Hashable, seconds: float | None) -> None:
        self._records += 1
        if seconds is not None:
            before, self._latest[key] = self._latest.get(key, seconds), seconds
            self._steps += seconds != before
            self._backward += seconds < before
        if self._steps == JUDGED_STEPS or self._records == JUDGED_RECORDS:
            self.close(FEWEST_STEPS)

    def close(self, fewest_steps: int = 1) -> None:
        """Judge by the records so far. If they are all that there is, one step is enough."""
        self.is_open, self._latest = False, {}
        if self._steps >= fewest_steps and self._backward >= BACKWARD_SHARE * self._steps:
            raise NewestFirst(
                f"{self._source.name} has its newest row first: its time goes back in "
                f"{self._backward} of the first {self._steps} steps. {_ADVICE}"
            )


def _falls(series: Iterable[list[float]], length: int) -> bool:
    """Tell whether nearly every stretch of times lies wholly before the last stretch but one."""
    fell = []
    for each in series:
        parts = [each[at : at + length] for at in range(0, len(each) - length + 1, length)]
        fell += [max(low) < min(high) for high, low in zip(parts, parts[2:], strict=False)]
    return len(fell) >= FEWEST_STEPS and sum(fell) >= BACKWARD_SHARE * len(fell)
