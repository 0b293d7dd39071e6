"""Puts a run together from its options: the state, the source, the outputs and the feeder."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from streamdens.io import rejects
from streamdens.io.errors import InputError
from streamdens.io.opening import is_url
from streamdens.io.options import ReadingOptions, StrPath
from streamdens.io.output import Output
from streamdens.io.prometheus.alertmanager import Alertmanager
from streamdens.io.source import Records
from streamdens.run import startup
from streamdens.run.alerts import Alerts
from streamdens.run.checkpoints import Checkpoints
from streamdens.run.dry_run import DryRun
from streamdens.run.feeder import Feeder
from streamdens.run.intake import Intake
from streamdens.run.job import Context, Job, Row
from streamdens.run.lock import journal_of, locked
from streamdens.run.models import find_state
from streamdens.run.pushed import Pushed
from streamdens.run.roles import assign_roles, check_header


class Saving(NamedTuple):
    state: StrPath | None
    resume: bool
    from_start: bool
    no_learn: bool
    checkpoint_every: int | None


class Writing(NamedTuple):
    output: StrPath | Callable[[Row], object] | None
    output_format: str | None
    rejects: StrPath | None
    alertmanager: str | None


class Parts:
    """Whatever has to be closed at the end of the run is put on `stack`."""

    def __init__(
        self,
        stack: ExitStack,
        job: Job,
        model: Any,
        source: str | None,
        reading: ReadingOptions,
        saving: Saving,
        writing: Writing,
    ) -> None:
        path, learning = None if saving.state is None else Path(saving.state), not saving.no_learn
        sink = writing.output
        file = None if sink is None or callable(sink) else os.fspath(sink)
        startup.check_start(source, path, saving.resume, saving.from_start, saving.no_learn)
        files = {"--output": file, "--rejects": writing.rejects}
        startup.check_files(source, path, files, reading.broker_settings)
        if writing.alertmanager is not None and not job.announces:
            raise InputError("--alertmanager is for monitor and drift")
        manager = None if writing.alertmanager is None else Alertmanager(writing.alertmanager)
        self._output = None if file is None else Output(file, writing.output_format)
        bad = rejects.Rejects(None if writing.rejects is None else os.fspath(writing.rejects))
        self._job, self._from_start = job, saving.from_start
        self._resumes = saving.resume or is_url(source or "")
        self.has_begun = self.has_failed = False
        self.intake: Intake | None = None

        saved_to = path if learning or self._resumes else None
        if saved_to:
            stack.enter_context(locked(saved_to))
        state, self._is_new = find_state(path, model, job)
        columns, reading = assign_roles(job, reading, state, path, learning)
        notation = reading.notation()
        self.source = (
            Pushed(state)
            if source is None
            else reading.open(source, columns, learning, saving.resume)
        )
        stack.enter_context(closing(self.source))
        if self._resumes:
            self.source.resume(state.positions)
        wants_rows = sink is not None or source is None
        job.start(Context(self.source, columns, notation.dates, state, bad, learning, wants_rows))

        parser = startup.make_parser(job.context, notation)
        outputs = [stack.enter_context(closing(o)) for o in (bad.output, self._output) if o]
        checkpoints = Checkpoints(state, saved_to, outputs, saving.checkpoint_every)
        self.feeder = Feeder(job, parser, checkpoints, sink if callable(sink) else self._output)
        if manager and (board := self.feeder.board):
            checkpoints.is_serving = True
            self.feeder.alerts = Alerts(stack.enter_context(closing(manager)), board, job.context)
        self.dry_run = DryRun(job.context, parser, notation)
        stack.callback(checkpoints.wait)
        stack.push(self._close_intake)
        if source is None:
            self.open()
            if saved_to and journal_of(saved_to).exists():
                self.journalled()

    def open(self) -> Records:
        """Open the outputs only once the source proves readable, so a mistake erases nothing."""
        job, source, feeder = self._job, self.source, self.feeder
        feeder.order.arrange(job.obstacle_to_reordering())
        sample = source.preview()
        feeder.files.find_start(self._from_start)
        feeder.starts_file = not source.is_live and source.position is None
        records = source.records()
        feeder.parser.survey(source.kinds, sample)
        check_header(job.context)
        goes_on = self._resumes or source.is_live or source.position is not None
        append = goes_on and not self._is_new
        feeder.checkpoints.can_replay = can_replay = self._resumes or not source.is_live
        feeder.checkpoints.reads_pipe = not (can_replay or isinstance(source, Pushed))
        if output := job.context.rejects.output:
            output.open("jsonl", append, rejects.COLUMNS)
        if output := self._output:
            output.open("csv" if source.header else "jsonl", append, job.output_columns())
            job.context.is_table = output.format != "jsonl"
            records = startup.with_header(output, job, records)
            if job.announces and job.context.learning:
                feeder.checkpoints.open_outbox(output)
        self.has_begun = True
        return records

    def journalled(self) -> Intake:
        """Give the intake. Its journal is opened, and learnt again, at the first call."""
        if self.intake is None:
            self.intake = Intake(self._job, self.feeder, self.dry_run, self._output)
            self.intake.replay()
        return self.intake

    def _close_intake(self, _: object, error: BaseException | None, __: object) -> None:
        if self.intake:
            self.intake.close(is_saved=error is None and not self.has_failed)
