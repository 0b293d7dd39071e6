"""From the options to a `Runner`, with a status line, signals and a summary."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console
from typer import Exit

from streamdens.cli import summary, terminal
from streamdens.cli.models import Recipe
from streamdens.cli.options import Answering, Reading
from streamdens.cli.signals import StopRequest
from streamdens.cli.wrapping import Lateness, per_key
from streamdens.io.errors import InputError

if TYPE_CHECKING:
    from streamdens.run import Runner
    from streamdens.run.job import Job

Drive = Callable[["Runner", Callable[[], None]], dict[str, Any]]
_OWN_OPTIONS = {"by", "key_limit", "listen", "token_file"}


class Outcome(NamedTuple):
    model: Any
    figures: dict[str, Any]
    console: Console
    """Where the summary goes: to standard error, if the rows have standard output."""
    exit_code: int

    def report(self, as_json: bool) -> None:
        """Print the summary, and end the command."""
        summary.show(self.console, self.figures, summary.lines_of(self.figures), as_json)
        raise Exit(self.exit_code)


def run(
    job: "Job",
    recipe: Recipe,
    reading: Reading,
    answering: Answering,
    lateness: Lateness | None = None,
) -> Outcome:
    from streamdens.io.opening import is_prometheus
    from streamdens.io.prometheus.source import SERIES, TIME
    from streamdens.run import Runner

    if is_prometheus(reading.source or ""):
        reading = dataclasses.replace(reading, by=reading.by or [SERIES], time=reading.time or TIME)

    def model(saved: Any) -> Any:
        if saved is None:
            inner = recipe.build({"time_zone": reading.time_zone} if reading.time_zone else {})
        else:
            recipe.check(inner := saved, reading.state)
            recipe.set_policy(saved)
        keyed = per_key(inner, reading, is_new=saved is None)
        return lateness.wrap(keyed, recipe, reading, answering) if lateness else keyed

    # The `Runner` has a keyword of the same name for each of the other options.
    options = dataclasses.asdict(reading) | dataclasses.asdict(answering)
    given = {name: value for name, value in options.items() if value is not None}
    keywords = {name: given[name] for name in given.keys() - _OWN_OPTIONS}
    with driver(reading.listen, reading.token_file) as drive:
        runner = Runner(job, model, **keywords)
        return follow(runner, job, drive, has_stdout="-" in (answering.output, reading.rejects))


@contextmanager
def driver(listen: str | None, token_file: Path | None) -> Iterator[Drive]:
    """Give the function that takes a runner to its end: `Runner.run`, or one that also serves."""
    from streamdens.run import Runner

    if listen is None:
        if token_file:
            raise InputError("--token-file needs --listen")
        yield Runner.run
        return
    from streamdens.service.server import Listener

    with closing(Listener(listen, token_file)) as listener:
        yield listener.serve


def follow(runner: "Runner", job: "Job", drive: Drive, has_stdout: bool) -> Outcome:
    source = job.context.source
    status = terminal.StatusLine(wanted=not (has_stdout and terminal.stdout.is_terminal))

    def draw() -> None:
        if status.is_due() and runner.events:
            first = summary.lines_of(dict(list(job.figures().items())[:1]))
            text = ", ".join([f"{runner.events:,} events", *map(" ".join, first)])
            status.draw(text, source.fraction_read())

    with (
        StopRequest(runner.stop) as stop,
        closing(status),
        terminal.warnings_as_messages(lambda: runner.place),
    ):
        figures = drive(runner, draw)
    exit_code = 128 + stop.signal if stop.signal and not source.is_live else 0
    return Outcome(
        runner.model, figures, terminal.stderr if has_stdout else terminal.stdout, exit_code
    )
