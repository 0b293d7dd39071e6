"""Messages, tables and progress. Whatever came from the user's data is shown as plain text."""

import logging
import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from streamdens.exceptions import StreamdensWarning
from streamdens.io.errors import printable, without_secrets

REDRAW_SECONDS = 0.2
# The command's options for the arguments that some warnings name.
_FLAGS = {
    "KeyLimitWarning": {"key_limit": "--key-limit"},
    "DroppedKeyWarning": {"key_limit": "--key-limit"},
    "CapacityWarning": {"capacity": "--most-waiting"},
}


class _PipeConsole(Console):
    def on_broken_pipe(self) -> None:
        """Let the command end as for any closed pipe. Rich would exit with 1."""
        self.quiet = True
        raise BrokenPipeError


stdout = _PipeConsole(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str) -> None:
    """Tell the user something, on one line of standard error."""
    stderr.print(f"streamdens: {printable(without_secrets(message))}", soft_wrap=True)


class Messages(logging.Handler):
    """Says what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def warnings_as_messages(place: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Say the library's warnings as the command's own, with the place of the event in hand."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        text = str(message)
        for argument, flag in _FLAGS.get(type(message).__name__, {}).items():
            text = text.replace(argument, flag)
        say(f"{where}: {text}" if (where := place()) else text)

    with warnings.catch_warnings(action="always", category=StreamdensWarning):
        warnings.showwarning = show
        yield


def print_table(
    console: Console, rows: Iterable[Sequence[str]], header: Sequence[str] = ()
) -> None:
    """Print rows in aligned columns. Under a header, all but the first column are figures."""
    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for position, title in enumerate(header or ("", "")):
        table.add_column(title, justify="right" if header and position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(table)


def size_in_words(size: int) -> str:
    return f"{size / 2**10:.1f} KiB" if size < 2**20 else f"{size / 2**20:.2f} MiB"


def numbers_in_words(numbers: Sequence[float]) -> list[str]:
    """Write numbers with enough digits to tell them apart, however far they are from 0.

    >>> numbers_in_words([0.123456789, 2.5]), numbers_in_words([1.7e9, 1.7e9 + 12.3456])
    (['0.12346', '2.5'], ['1700000000', '1700000012.346'])
    """
    spread = max(numbers, default=0) - min(numbers, default=0)
    offset = max(map(abs, numbers)) / spread if 0 < spread < math.inf else 1
    digits = min(5 + max(int(math.log10(offset)), 0), 16)
    return [f"{number:.{digits}g}" for number in numbers]


class StatusLine:
    """A line of progress that is redrawn in place, when standard error is a terminal."""

    def __init__(self, wanted: bool) -> None:
        self._shown = wanted and stderr.is_terminal
        self._progress = Progress(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=stderr,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task("", total=None)
        self._drawn_at = 0.0

    def is_due(self) -> bool:
        return self._shown and time.monotonic() - self._drawn_at > REDRAW_SECONDS

    def draw(self, text: str, fraction: float | None) -> None:
        """Show `text` beside a bar, which pulses if the fraction done is unknown."""
        total = None if fraction is None else 1.0
        self._progress.update(self._task, description=text, total=total, completed=fraction)
        self._progress.start()
        self._progress.refresh()
        self._drawn_at = time.monotonic()

    def close(self) -> None:
        if self._drawn_at:
            self._progress.stop()
