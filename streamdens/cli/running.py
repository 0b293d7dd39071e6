"""From the options to a `Runner`, with a status line, signals and a summary."""

import dataclasses
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console
from typer import Exit

from streamdens.cli import summary, terminal
from streamdens.cli.models import Recipe
from streamdens.cli.options import Answering, Reading
from streamdens.cli.signals import StopRequest
from streamdens.cli.wrapping import Lateness, per_key

if TYPE_CHECKING:
    from streamdens.run.job import Job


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
    from streamdens.run import Runner

    def model(saved: Any) -> Any:
        if saved is None:
            inner = recipe.build({"time_zone": reading.time_zone} if reading.time_zone else {})
        else:
            recipe.check(inner := saved, reading.state)
        keyed = per_key(inner, reading, is_new=saved is None)
        return lateness.wrap(keyed, recipe, reading, answering) if lateness else keyed

    # The `Runner` has a keyword of the same name for each of the other options.
    options = dataclasses.asdict(reading) | dataclasses.asdict(answering)
    given = {name: value for name, value in options.items() if value is not None}
    runner = Runner(
        job, model, **{name: given[name] for name in given.keys() - {"by", "key_limit"}}
    )
    source, has_stdout = job.context.source, "-" in (answering.output, reading.rejects)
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
        figures = runner.run(on_pause=draw)
    exit_code = 128 + stop.signal if stop.signal and not source.is_live else 0
    return Outcome(
        runner.model, figures, terminal.stderr if has_stdout else terminal.stdout, exit_code
    )
