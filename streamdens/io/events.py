"""Any source of the command, as a stream for river."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from streamdens.io.errors import BadEvent, InputError
from streamdens.io.options import ReadingOptions, StrPath
from streamdens.io.order import OrderCheck
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.conversion import ColumnKinds
from streamdens.io.reading.labels import LabelSpellings
from streamdens.io.reading.parser import RecordParser
from streamdens.io.source import Source

# So that a source of ever new names or labels cannot fill the memory.
COLUMN_LIMIT, LABEL_LIMIT = 100_000, 1000


def read(
    source: StrPath,
    target: str | None = None,
    *,
    numeric_target: bool = False,
    nominal_attributes: Sequence[str] = (),
    **options: Any,
) -> Iterator[tuple[Any, ...]]:
    """Yield the events of a file, a pipe or a broker, as river's data sets do.

    An event is `(x, y)`. With `time` or `weight` it is `(x, y, {"t": t, "w": w})`, which river's
    `evaluate` passes on to the model. Missing features are left out of `x`, and a missing target is
    None. A bad event raises `InputError`, with its place. With `time`, a file that has its newest
    row first is read from its end.

    Parameters
    ----------
    source
        A path, `-` for standard input, or a `kafka://` or `redis://` URL.
    target
        The column of `y`. Without one, `y` is None.
    numeric_target
        Whether the target is a number. Otherwise it is a label, as the source spells it.
    nominal_attributes
        Columns to take as categories.
    **options
        Those of the command, under the same names: `time`, `weight`, `id`, `ignore`, `missing`,
        `decimal`, `date_format`, `time_zone`, `encoding`, `no_header` and `broker_settings`.

    Examples
    --------
    >>> from streamdens.io import read
    >>> path = getfixture("tmp_path") / "orders.csv"
    >>> _ = path.write_text("amount;shop;fraud\\n12,5;north;no\\n950;;yes\\n")
    >>> list(read(path, target="fraud", decimal=","))
    [({'amount': 12.5, 'shop': 'north'}, 'no'), ({'amount': 950.0}, 'yes')]
    """
    given = ReadingOptions(**options)
    columns = Columns(
        target, given.time, given.weight, given.id, ignore=given.ignore, is_numeric=numeric_target
    )
    notation = given.notation()
    kinds = ColumnKinds({}, nominal_attributes, notation, COLUMN_LIMIT, takes_categories=True)
    labels = LabelSpellings((), LABEL_LIMIT)
    parser = RecordParser(columns, kinds, labels, notation, learning=True, spell_key=tuple)
    with closing(given.open(source, columns, learning=True, may_grow=False)) as opened:
        for x, y, w, t, _ in _observations(opened, parser):
            x = {name: value for name, value in x.items() if value is not None and value == value}
            more = ({"t": t} if given.time else {}) | ({"w": w} if given.weight or w != 1 else {})
            yield (x, y, more) if more else (x, y)


def _observations(source: Source, parser: RecordParser) -> Iterator[Any]:
    order = OrderCheck(source, parser, is_wanted=True)
    order.arrange()
    sample, records = source.preview(), source.records()
    parser.survey(source.kinds, sample)
    count = 0
    for count, (mark, _, fields) in enumerate(filter(None, records), start=1):
        try:
            if isinstance(fields, BadEvent):
                raise fields
            event = parser.parse(*fields)
            if order.is_open:
                order.take(fields)
        except BadEvent as reason:
            raise InputError(f"{source.place(mark)}: {reason}") from None
        parser.settle(accepted=True)
        source.advance(mark)
        if count == parser.EXPECTED_WITHIN:
            parser.mention_unseen()
        yield event
    if count:
        parser.mention_unseen()
