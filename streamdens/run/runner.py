"""A job with its model, its state file, its outputs and perhaps a source."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any, Self

from streamdens.io.errors import BadEvent, InputError, Interrupted
from streamdens.io.options import ReadingOptions, StrPath
from streamdens.io.order import NewestFirst
from streamdens.run.job import Job, Row
from streamdens.run.models import unwrapped
from streamdens.run.parts import Parts, Saving, Writing
from streamdens.run.pushed import Pushed, as_text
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
        saving = Saving(state, resume, from_start, no_learn, checkpoint_every)
        writing = Writing(output, output_format, rejects, alertmanager)
        name = None if source is None else os.fspath(source)
        self._turn = threading.RLock()  # a service's thread holds it while it works
        with ExitStack() as stack:
            self._parts = Parts(stack, job, model, name, ReadingOptions(**options), saving, writing)
            self._resources: ExitStack | None = stack.pop_all()
        self._job, self._source, self._feeder = job, self._parts.source, self._parts.feeder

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
        if self._parts.intake:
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
        intake = self._parts.journalled()
        rows = intake.take(list(map(as_text, records)), key)
        intake.commit()
        return rows

    def answer(self, records: Iterable[Mapping[str, Any] | str]) -> list[Row]:
        """Return the rows for some records, of which nothing is learnt, held, scored or written."""
        read, answer = self._pushed().read(list(map(as_text, records))), self._job.answer
        answers = self._parts.dry_run.map(lambda event, record, _: answer(event, record), read)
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
            for record in self._parts.open():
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
        self._parts.has_failed = error is not None
        is_between_records = isinstance(error, InputError | BadEvent | BrokenPipeError)
        with resources:
            if error is None and self._parts.has_begun:
                self._feeder.finish()
            elif is_between_records and not isinstance(error, NewestFirst):
                self._feeder.abandon()

    def _pushed(self) -> Pushed:
        if not isinstance(self._source, Pushed) or self._resources is None:
            raise RuntimeError("only an open Runner without a source can be fed")
        return self._source
