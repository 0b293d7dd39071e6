"""The list of commands, and how their errors reach the user."""

import functools
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from streamdens.cli.commands.classify import classify
from streamdens.cli.commands.compile import compile
from streamdens.cli.commands.demo import demo
from streamdens.cli.commands.density import density
from streamdens.cli.commands.detect import detect
from streamdens.cli.commands.drift import drift
from streamdens.cli.commands.forecast import forecast
from streamdens.cli.commands.info import info
from streamdens.cli.commands.merge import merge
from streamdens.cli.commands.monitor import monitor
from streamdens.cli.commands.regress import regress
from streamdens.cli.options import with_option_groups
from streamdens.cli.terminal import Messages, say, warnings_as_messages
from streamdens.cli.usage import Command, Program
from streamdens.io.errors import InputError, log

# What a shell reports for a program that SIGPIPE ended.
CLOSED_PIPE = 141


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**values: Any) -> None:
        log.addHandler(messages := Messages())
        try:
            with warnings_as_messages():
                command(**values)
        except BrokenPipeError:
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            raise typer.Exit(CLOSED_PIPE) from None
        except OSError as error:
            say(f"{error.filename}: {error.strerror or error}" if error.filename else str(error))
            raise typer.Exit(1) from None
        except (InputError, ImportError) as error:
            say(str(error))
            raise typer.Exit(1) from None
        finally:
            log.removeHandler(messages)

    return guarded


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"streamdens {version('streamdens')}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Densities, classifiers and anomaly scores for live streams, in fixed memory."""


# Typer's own tracebacks can show local variables, and with them a broker's password.
app = typer.Typer(
    cls=Program,
    callback=_program,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_JOBS = classify, regress, forecast, density, detect, monitor, drift
for _command in (*_JOBS, merge, info, demo, compile):
    app.command(cls=Command)(_without_traceback(with_option_groups(_command)))


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="streamdens")
