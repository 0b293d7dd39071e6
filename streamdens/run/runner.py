"""A job with its model, its state file, its outputs and perhaps a source."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self

from streamdens.io import rejects as rejected
from streamdens.io.errors import BadEvent, InputError, Interrupted
from streamdens.io.opening import is_url
from streamdens.io.options import ReadingOptions, StrPath
from streamdens.io.order import NewestFirst
from streamdens.io.output import Output
from streamdens.io.prometheus.alertmanager import Alertmanager
from streamdens.io.source import Records
from streamdens.run import startup
from streamdens.run.alerts import Alerts
from streamdens.run.checkpoints import Checkpoints
from streamdens.run.feeder import Feeder
from streamdens.run.intake import Intake
from streamdens.run.job import Context, Job, Row
from streamdens.run.lock import journal_of, locked
from streamdens.run.models import find_state, unwrapped
from streamdens.run.pushed import Pushed, as_text
from streamdens.run.rehearsal import Rehearsal
from streamdens.run.roles import assign_roles, check_header
from streamdens.run.summary import key_figures


class Runner:
    """Runs a job as the command does: it takes records, gives rows, and saves between records.

    With a `source`, call `run`. Without one, `feed` it records in a `with` block. It logs to
    `streamdens` and raises `InputError`, in the command's words. One thread may use it at a time.

    Parameters
    ----------
    job
        What to do with each event, such as `Classification("fraud")`.
    model
        The model to start with if there is no state file yet. `Classification`, `Regression` and
        `AnomalyDetection` also take any river model or pipeline, whose state file is a pickle.
        Or a function that is given the saved model or None, and returns the one to use.
    source
        A path, `-` for standard input, or a `kafka://`, `redis://` or `prometheus://` URL.
    output
        A file for the rows, `-` for standard output, or a function to call with each row.
    alertmanager
        A URL to which `Monitoring` and `DriftDetection` also send their rows, as alerts.
    state, output_format, rejects, resume, from_start, no_learn, checkpoint_every, **options
        The command's options of the same names. `options` are those of `streamdens.io.read`.

    Examples
    --------
    >>> from streamdens import KNNClassifier
    >>> from streamdens.run import Classification, Runner
    >>> with Runner(Classification("fraud"), KNNClassifier(), id="order") as runner:
    ...     _ = runner.feed({"order": 1, "amount": 950, "fraud": "yes"})
    ...     runner.feed({"order": 2, "amount": 900})
    [{'order': 2, 'prediction': 'yes', 'probability': 1.0, 'probabilities': {'yes': 1.0}}]
    """

    def __init__(
        self,
        job: Job,
        model: Any,
        source: StrPath | None = None,
        *,
        state: StrPath | None = None,
        output: StrPath | Callable[[Row], object] | None = None,
        output_format: str | None = None,
        rejects: StrPath | None = None,
        alertmanager: str | None = None,
        resume: bool = False,
        from_start: bool = False,
        no_learn: bool = False,
        checkpoint_every: int | None = None,
        **options: Any,
    ) -> None:
        reading, learning = ReadingOptions(**options), not no_learn
        name, path = (
            None if source is None else os.fspath(source),
            None if state is None else Path(state),
        )
        file = None if output is None or callable(output) else os.fspath(output)
        startup.check_start(name, path, resume, from_start, no_learn)
        startup.check_files(name, path, file, rejects, reading.broker_settings)
        if alertmanager is not None and not job.announces:
            raise InputError("--alertmanager is for monitor and drift")
        manager = None if alertmanager is None else Alertmanager(alertmanager)
        self._output = None if file is None else Output(file, output_format)
        bad = rejected.Rejects(None if rejects is None else os.fspath(rejects))
        self._from_start, self._resumes = from_start, resume or is_url(name or "")
        self._has_begun = self._has_failed = False
        self._intake: Intake | None = None
        self._turn = threading.RLock()  # a service's thread holds it while it works
        saved_to = path if learning or self._resumes else None
        with ExitStack() as stack:
            if saved_to:
                stack.enter_context(locked(saved_to))
            found, self._is_new = find_state(path, model, job)
            columns, reading = assign_roles(job, reading, found, path, learning)
            notation = reading.notation()
            opened = (
                reading.open(name, columns, learning, resume) if name is not None else Pushed(found)
            )
            self._source = stack.enter_context(closing(opened))
            if self._resumes:
                opened.resume(found.positions)
            wants_rows = output is not None or name is None
            job.start(Context(opened, columns, notation.dates, found, bad, learning, wants_rows))
            self._job, self._parser = job, startup.make_parser(job.context, notation)
            outputs = [stack.enter_context(closing(o)) for o in (bad.output, self._output) if o]
            self._checkpoints = Checkpoints(found, saved_to, outputs, checkpoint_every)
            sink = output if callable(output) else self._output
            self._feeder = Feeder(job, self._parser, self._checkpoints, sink)
            if manager and (board := self._feeder.board):
                self._checkpoints.is_serving = True
                self._feeder.alerts = Alerts(
                    stack.enter_context(closing(manager)), board, job.context
                )
            self._rehearsal = Rehearsal(job.context, self._parser, notation)
            stack.callback(self._checkpoints.wait)
            stack.push(self._close_intake)
            if name is None:
                self._open()
                if saved_to and journal_of(saved_to).exists():
                    self._journalled()
            self._resources: ExitStack | None = stack.pop_all()

    @property
    def model(self) -> Any:
        """The model that is learning, which is the saved one after a restart."""
        return unwrapped(self._job.model)

    @property
    def events(self) -> int:
        """How many events this run has answered."""
        return self._feeder.events

    @property
    def place(self) -> str | None:
        """Where the record in hand is in the source, such as "line 7", for a message."""
        record = self._feeder.record
        return record and self._source.place(record[0])

    @property
    def fed(self) -> int:
        """How many records `feed` has taken since the state began. Go on with the next one."""
        return self._job.context.state.fed

    def feed(self, record: Mapping[str, Any] | str) -> list[Row]:
        """Take a dict, or its JSON, as a JSON Lines source would hold it. Return its rows.

        Unless there is a file for `rejects`, a bad record raises `BadEvent` and changes nothing.
        """
        if self._intake:
            return self.feed_all([record])
        return list(self._feeder.take(*self._pushed().read([as_text(record)])))

    def feed_all(
        self, records: Iterable[Mapping[str, Any] | str], key: str | None = None
    ) -> list[Row]:
        """Take all of some records or, if one is bad, none. Once it returns, no crash loses them.

        They wait for the next checkpoint in `STATE.journal`, as do those of any later `feed`.
        A call with the `key` of an earlier one learns nothing, and returns the same rows.
        """
        self._pushed()
        intake = self._journalled()
        rows = intake.take(list(map(as_text, records)), key)
        intake.commit()
        return rows

    def answer(self, records: Iterable[Mapping[str, Any] | str]) -> list[Row]:
        """Return the rows for some records, of which nothing is learnt, held, scored or written."""
        read, answer = self._pushed().read(list(map(as_text, records))), self._job.answer
        answers = self._rehearsal.map(lambda event, record, _: answer(event, record), read)
        return [row for rows in answers for row in rows]

    def pause(self) -> None:
        """Flush the outputs, and save if a second has passed with no record. Call it when idle."""
        self._feeder.pause()

    def checkpoint(self) -> None:
        """Flush the outputs and save the state now."""
        self._feeder.checkpoint()

    def run(self, on_pause: Callable[[], object] | None = None) -> dict[str, Any]:
        """Read the source until it ends or `stop` is called, close, and return the summary.

        `on_pause` is called between records, whenever the source is about to read or is waiting.
        """
        if isinstance(self._source, Pushed) or self._resources is None:
            raise RuntimeError("only an open Runner with a source can be run")
        source, feeder, take = self._source, self._feeder, self._feeder.take
        with self, suppress(Interrupted):
            for record in self._open():
                if record is None:
                    feeder.pause()
                    if on_pause:
                        on_pause()
                else:
                    take(record)
                if source.is_stopped:
                    break
        return self.summary()

    def stop(self) -> None:
        """Make `run` end after the record in hand. A signal handler or any thread may call it."""
        self._source.stop()

    def summary(self) -> dict[str, Any]:
        """Return what the command's `--json` prints."""
        job, feeder = self._job, self._feeder
        return {
            "events": feeder.events,
            "rejected": job.context.rejects.count,
            **job.figures(),
            **key_figures(job.model),
            "events_per_second": feeder.events_per_second,
            "model_bytes": job.model.nbytes,
            **job.results(),
        }

    def close(self) -> None:
        """Write what is left, save the state, and let go of its lock."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """After an error that may have come in the middle of a record, nothing is saved."""
        with self._turn:
            resources, self._resources = self._resources, None
        if resources is None:
            return
        self._has_failed = error is not None
        is_between_records = isinstance(error, InputError | BadEvent | BrokenPipeError)
        with resources:
            if error is None and self._has_begun:
                self._feeder.finish()
            elif is_between_records and not isinstance(error, NewestFirst):
                self._feeder.abandon()

    def _pushed(self) -> Pushed:
        if not isinstance(self._source, Pushed) or self._resources is None:
            raise RuntimeError("only an open Runner without a source can be fed")
        return self._source

    def _journalled(self) -> Intake:
        if self._intake is None:
            self._intake = Intake(self._job, self._feeder, self._rehearsal, self._output)
            self._intake.replay()
        return self._intake

    def _close_intake(self, _: object, error: BaseException | None, __: object) -> None:
        if self._intake:
            self._intake.close(is_saved=error is None and not self._has_failed)

    def _open(self) -> Records:
        """Open the outputs only once the source proves readable, so a mistake erases nothing."""
        job, source, feeder = self._job, self._source, self._feeder
        feeder.order.arrange(job.obstacle_to_reordering())
        sample = source.preview()
        feeder.files.find_start(sample, self._from_start)
        feeder.starts_file = not source.is_live and source.position is None
        records = source.records()
        self._parser.survey(source.kinds, sample)
        check_header(job.context)
        goes_on = self._resumes or source.is_live or source.position is not None
        append = goes_on and not self._is_new
        self._checkpoints.can_replay = self._resumes or not source.is_live
        if output := job.context.rejects.output:
            output.open("jsonl", append, rejected.COLUMNS)
        if output := self._output:
            output.open("csv" if source.header else "jsonl", append, job.output_columns())
            job.context.is_table = output.format != "jsonl"
            records = startup.with_header(output, job, records)
            if job.announces and job.context.learning:
                self._checkpoints.open_outbox(output)
        self._has_begun = True
        return records
