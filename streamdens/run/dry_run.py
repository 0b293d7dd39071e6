"""Reads records as a run would, and leaves no trace of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from streamdens.io.errors import BadEvent
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.parser import Observation, RecordParser
from streamdens.io.source import Record
from streamdens.run.job import Context
from streamdens.run.startup import make_parser

T = TypeVar("T")
Use = Callable[[Observation, Record, RecordParser], T]


class DryRun:
    """Each record is read in the light of those before it, such as the kind of a new column."""

    def __init__(self, context: Context, parser: RecordParser, notation: Notation) -> None:
        self._context, self._parser, self._notation = context, parser, notation

    def map(self, use: Use[T], records: Sequence[Record]) -> list[T]:
        """Give what `use` makes of each event, or raise `BadEvent` for the first bad one."""
        parser, counts_seconds, results = self._parser, self._parser.times.counts_seconds, []
        try:
            for record in records:
                if isinstance(fields := record[2], BadEvent):
                    raise fields
                event = parser.parse(*fields)
                is_news = parser.kinds.proposed or parser.labels.proposed is not None
                if is_news and parser is self._parser and len(records) > 1:
                    event = (parser := self._stand_in()).parse(*fields)
                results.append(use(event, record, parser))
                if parser.unsettled:
                    parser.settle(accepted=parser is not self._parser)
        except (ValueError, TypeError) as reason:
            raise refusal(reason, len(results), len(records)) from reason
        finally:
            self._parser.settle(accepted=False)
            self._parser.times.counts_seconds = counts_seconds
        return results

    def _stand_in(self) -> RecordParser:
        """Make a parser that knows as much as the run's own, and may learn more."""
        own = self._parser
        state = replace(self._context.state, kinds=dict(own.kinds.known), labels=own.labels.known)
        parser = make_parser(replace(self._context, state=state), self._notation)
        parser.times.counts_seconds = own.times.counts_seconds
        return parser


def refusal(reason: Exception, index: int, count: int) -> BadEvent:
    return BadEvent(f"record {index + 1}: {reason}" if count > 1 else str(reason))
