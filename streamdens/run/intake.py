"""Takes records a request at a time: all or none of each, and for good once it is committed."""

import hashlib
import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from streamdens.io.errors import BadEvent
from streamdens.io.output import Output
from streamdens.io.reading.parser import Observation, RecordParser
from streamdens.io.source import Record
from streamdens.run.checkpoints import Checkpoints
from streamdens.run.dry_run import DryRun, refusal
from streamdens.run.feeder import Feeder
from streamdens.run.job import Job, Row
from streamdens.run.journal import Entry, Journal
from streamdens.run.lock import journal_of
from streamdens.run.pushed import Pushed


class Intake:
    """Records are learnt, then journalled, and only then written out or saved in a checkpoint.

    So after a crash, the state and the journal hold each request whole or not at all.
    """

    def __init__(self, job: Job, feeder: Feeder, dry_run: DryRun, output: Output | None) -> None:
        assert isinstance(job.context.source, Pushed)
        self._job, self._state, self._source = job, job.context.state, job.context.source
        self._feeder, self._dry_run, self._output = feeder, dry_run, output
        self._checkpoints: Checkpoints = feeder.checkpoints
        self._path: Path | None = self._checkpoints.path and journal_of(self._checkpoints.path)
        self._rows: list[Row] = []
        self._dropped = 0
        job.context.rejects.ends_run = False
        if self._path and self._checkpoints.path and not self._checkpoints.path.exists():
            for stale in self._path, Path(f"{self._path}-wal"):
                stale.unlink(missing_ok=True)
            feeder.checkpoint()
        self._journal = Journal(self._path)

    def take(self, texts: Sequence[str], key: str | None = None) -> list[Row]:
        """Learn some records and give their rows, or raise `BadEvent` having changed nothing.

        If `key` has come before, nothing is learnt, and the rows are those of that time.
        """
        if key is None:
            return self._learn(texts)
        name, digest = _digest([key]), _digest(texts)
        if known := self._journal.reply_to(name):
            if known[0] != digest:
                raise BadEvent("this Idempotency-Key has been used for other records")
            return json.loads(known[1])
        kept = rows = self._learn(texts)
        if self._job.copies_columns and self._job.context.columns.ignore:
            kept = [self._feeder.parser.without_unused([*row], (*row.values(),)) for row in rows]
        self._journal.remember(name, digest, json.dumps(kept))
        return rows

    def commit(self) -> None:
        """Make all that was taken last through a crash, write its rows, and save if that is due."""
        self._commit_journal()
        rows, self._rows = self._rows, []
        self._feeder.emit(rows, is_journalled=True)
        self._checkpoints.flush(durably=self._job.announces and bool(rows))
        self._feeder.checkpoint_if_due()

    def replay(self) -> None:
        """Learn again what a killed run had committed and not saved."""
        size = self._output_size()
        for entry in self._journal.entries(after=self._state.fed):
            try:
                if entry.after != self._state.fed:
                    raise BadEvent("it does not go on from where the state ends")
                rows, _ = self._handle(entry.records, is_checked=True)
            except BadEvent as reason:
                raise OSError(None, _REPLAY.format(reason), str(self._path)) from reason
            self._state.fed = entry.last
            # A pipe cannot show what it has passed on. An answer may come twice, but no alarm.
            is_file = self._output and self._output.is_file
            is_written = size > entry.output_size if is_file else self._job.announces
            self._feeder.emit(rows, is_journalled=True, is_written=is_written)
        self._checkpoints.flush(durably=True)

    def close(self, is_saved: bool) -> None:
        try:
            if is_saved:
                self._commit_journal()
        finally:
            self._journal.close()

    def _learn(self, texts: Sequence[str]) -> list[Row]:
        after = self._state.fed
        rows, taken = self._handle(texts, is_checked=False)
        if self._path and self._state.fed != after:
            entry = Entry(self._state.fed, after, self._output_size(), self._without_unused(taken))
            self._journal.add(entry)
        self._rows += rows
        return rows

    def _handle(self, texts: Sequence[str], is_checked: bool) -> tuple[list[Row], Sequence[str]]:
        """Give the rows, and the records that were not set aside."""
        self._source.texts = texts
        if (block := self._feeder.handle_block(len(texts))) is not None:
            return list(block), texts
        records, rejects = self._source.read(texts), self._job.context.rejects
        needs_check = len(records) > 1 or self._job.refuses_late
        if needs_check and not (is_checked or rejects.output):
            self._dry_run.map(self._check, records)
        rows, taken = [], []
        for index, record in enumerate(records):
            refused = self._feeder.refused
            try:
                rows.append(self._feeder.handle(record))
            except BadEvent as reason:
                if is_checked or not index:
                    raise refusal(reason, index, len(records)) from reason
                # Only learning showed the fault, and the records before it cannot be taken back.
                rejects.add(self._source.place(record[0]), reason, record[1])
                self._feeder.pass_over(record)
            if self._feeder.refused == refused:
                taken.append(record[1])
        return list(chain.from_iterable(rows)), taken

    def _check(self, event: Observation, record: Record, parser: RecordParser) -> None:
        self._job.check(event, parser.labels.known)

    def _without_unused(self, texts: Sequence[str]) -> list[str]:
        columns = self._job.context.columns
        if not (columns.ignore or columns.only):
            return list(texts)
        blank = self._feeder.parser.without_unused
        objects = map(json.loads, texts)
        return [json.dumps(blank(tuple(each), tuple(each.values()))) for each in objects]

    def _commit_journal(self) -> None:
        if (saved := self._checkpoints.saved_records) != self._dropped:
            self._journal.drop_entries(up_to=saved)
            self._dropped = saved
        self._journal.commit()

    def _output_size(self) -> int:
        return self._output.size if self._output else 0


_REPLAY = (
    "cannot learn its records again: {}. Start with the state and the options that it was written "
    "with, or remove it to go on without those records"
)


def _digest(texts: Sequence[str]) -> bytes:
    return hashlib.sha256("\n".join(texts).encode(errors="surrogatepass")).digest()
