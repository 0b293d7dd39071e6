"""Files and pipes of text: tables, JSON Lines and ARFF, told apart by their first lines."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, dropwhile
from typing import Any

from streamdens.io.errors import InputError
from streamdens.io.files.arff import arff_records, is_arff, read_attributes
from streamdens.io.files.base import FileOptions, FileSource, Tell
from streamdens.io.files.chunks import read_chunks
from streamdens.io.files.header import Header, find_header, require_columns
from streamdens.io.files.lines import Line, Lines, Unfinished, read_size
from streamdens.io.files.lookahead import Lookahead
from streamdens.io.files.table import table_records
from streamdens.io.files.table_blocks import table_columns
from streamdens.io.files.unit_rows import without_unit_rows
from streamdens.io.files.unnamed import numbered_columns, with_row_names
from streamdens.io.objects import object_columns, parse_object
from streamdens.io.source import SIZE_LIMIT, Outline, RecordBatch, Records

_JSON_NAME = re.compile(r".*\.(jsonl?|ndjson)(\.(gz|bz2|xz|zip))?", re.IGNORECASE)
_JSON_START = re.compile(r"\s*(\{|\[\s*([\[{]|$))")


class TextSource(FileSource):
    def __init__(self, file: io.FileIO, path: str, options: FileOptions) -> None:
        super().__init__(file, path, options)
        csv.field_size_limit(SIZE_LIMIT + 1)
        self._to_columns: Callable[[list[str], Outline], list[Any] | None] | None = None

    @property
    def waiting(self) -> int:
        is_in_step = self._to_columns and self._lines.mark == self.position  # no line is held
        return self._lines.waiting if is_in_step else 0

    def peek_block(self, length: int, outline: Outline) -> RecordBatch | None:
        if not (self._to_columns and (plain := self._lines.peek(length))):
            return None
        mark, texts = plain
        columns = self._to_columns(texts, outline)
        return RecordBatch(mark, columns, texts) if columns else None

    def advance_block(self, block: RecordBatch) -> None:
        self._lines.take_up_to(block.mark)
        self.advance(block.mark)

    def _read(self, tell: Tell) -> Records:
        options = self._options
        size = read_size(options.encoding)
        chunks = read_chunks(self._file, self.name, size, tell, self.check_stop)
        # A run without --resume may have learnt a last line that has no end.
        read_before = self.position[0] if self.position else 0
        self._lines = Lines(chunks, options.encoding, read_before if options.may_grow else None)
        try:
            return _until_unfinished(self._records(iter(self._lines), tell), tell)
        except Unfinished as unfinished:
            self._skip_to_position(iter(()))
            tell(str(unfinished))
            return iter(())

    def _records(self, lines: Iterator[Line | None], tell: Tell) -> Records:
        options = self._options
        lines = dropwhile(lambda line: not (line and line[1].strip()), lines)
        if (first := next(lines, None)) is None:
            raise InputError(f"{self.name} is empty")
        if _JSON_NAME.fullmatch(self.name) or _JSON_START.match(first[1]):
            self._to_columns = object_columns
            return _object_records(self._skip_to_position(chain([first], lines)))
        ahead = Lookahead(chain([first], lines))
        if is_arff(ahead):
            lines = iter(ahead)
            attributes = read_attributes(filter(None, lines))
            self.header = tuple(each.name for each in attributes)
            self.kinds = {each.name: each.kind for each in attributes}
            require_columns(options.wanted, self.header, self.name)
            return arff_records(self._skip_to_position(lines), attributes)
        if options.has_header:
            header = find_header(ahead, options.wanted, tell)
        else:
            header = numbered_columns(ahead, options)
        self.header = header.names
        rows = self._rows(header, ahead, tell)
        # The outputs of a pipe are opened without waiting for its first row.
        if self.is_live and not self.position:
            return chain([] if self._lines.waiting else [None], chain.from_iterable(rows))
        return next(rows)

    def _rows(self, header: Header, ahead: Lookahead, tell: Tell) -> Iterator[Records]:
        if self._options.has_header:
            header = without_unit_rows(header, ahead, self.is_live, tell)
            header = with_row_names(header, ahead, self.is_live, tell)
            self.header = header.names
        lines = self._skip_to_position(iter(ahead))
        self._to_columns = partial(table_columns, header)
        yield table_records(lines, header, self._options.may_grow, tell)


def _object_records(lines: Iterator[Line | None]) -> Records:
    for line in lines:
        if line is None:
            yield None
            continue
        mark, text, fault = line
        if text and not text.isspace():
            yield mark, text, fault or parse_object(text)


def _until_unfinished(records: Records, tell: Tell) -> Records:
    try:
        yield from records
    except Unfinished as unfinished:
        tell(str(unfinished))
