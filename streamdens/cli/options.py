"""The options that commands share, each declared once."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

COLUMNS, INPUT, LABELS, OUTPUT, STATE = "Columns", "Input", "Late labels", "Output", "State"
SERVICE, PROMETHEUS = "Service", "Prometheus"


def option(flag: str, metavar: str | None, panel: str | None, text: str, **more: Any) -> Any:
    return Option(flag, metavar=metavar, rich_help_panel=panel, help=text, **more)


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


class OutputFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


Settings = Annotated[
    list[str] | None,
    option("--set", "NAME=VALUE", None, "An argument of the model, such as k=5. Repeatable."),
]
Listen = Annotated[
    str | None,
    option(
        "--listen", "[HOST:]PORT", SERVICE, "Serve the page, metrics and, without SOURCE, events."
    ),
]
TokenFile = Annotated[
    Path | None,
    option("--token-file", "FILE", SERVICE, "The token that clients of --listen must send."),
]
AsJson = Annotated[bool, option("--json", None, None, "Print the summary as JSON.")]


@dataclass(frozen=True)
class Reading:
    """How events are read and state is kept, for every command that runs on a stream."""

    source: Annotated[
        str | None,
        Argument(
            metavar="[SOURCE]",
            help="A CSV, TSV, JSON Lines, ARFF or Parquet file, compressed or not; "
            "- for standard input; kafka://HOST:PORT/TOPIC,TOPIC...; "
            "redis://HOST:PORT/DB?stream=KEY&stream=KEY...; or prometheus://HOST:PORT. "
            "With --listen and no SOURCE, events come over HTTP.",
        ),
    ] = None
    time: Annotated[
        str | None,
        option("--time", "COLUMN", COLUMNS, "The event's time: ISO 8601 or Unix time."),
    ] = None
    weight: Annotated[
        str | None, option("--weight", "COLUMN", COLUMNS, "How much the event counts.")
    ] = None
    by: Annotated[
        list[str] | None,
        option(
            "--by", "COLUMN", COLUMNS, "Keep a model for each value of this column. Repeatable."
        ),
    ] = None
    key_limit: Annotated[
        int | None,
        option(
            "--key-limit",
            "N",
            COLUMNS,
            "The most keys for --by; 10,000 by default.",
            min=1,
            max=10**7,
        ),
    ] = None
    encoding: Annotated[
        str, option("--encoding", "NAME", INPUT, "The encoding of a file or pipe.")
    ] = "utf-8"
    decimal: Annotated[
        DecimalMark, option("--decimal", "MARK", INPUT, "The decimal mark: a point or a comma.")
    ] = DecimalMark.POINT
    missing: Annotated[
        list[str] | None,
        option("--missing", "TEXT", INPUT, "One more spelling of a missing value. Repeatable."),
    ] = None
    date_format: Annotated[
        str | None,
        option(
            "--date-format", "FORMAT", INPUT, "How dates are written, such as %d/%m/%Y, or excel."
        ),
    ] = None
    time_zone: Annotated[
        str | None,
        option("--time-zone", "NAME", INPUT, "The zone of the calendar, such as Europe/Berlin."),
    ] = None
    no_header: Annotated[
        bool, option("--no-header", None, INPUT, "The table has no header: columns are 1, 2, 3...")
    ] = False
    broker_settings: Annotated[
        Path | None,
        option("--broker-settings", "FILE", INPUT, "NAME=VALUE lines for the broker's client."),
    ] = None
    query: Annotated[
        str | None, option("--query", "PROMQL", PROMETHEUS, "What to read from prometheus://.")
    ] = None
    history: Annotated[
        str | None,
        option("--history", "TIME", PROMETHEUS, "What a first run learns first; 2w by default."),
    ] = None
    step: Annotated[
        str | None,
        option("--step", "TIME", PROMETHEUS, "Between samples; by default the scrape interval."),
    ] = None
    rejects: Annotated[
        str | None, option("--rejects", "FILE", INPUT, "Set bad events aside here, and go on.")
    ] = None
    state: Annotated[
        Path | None,
        option("--state", "FILE", STATE, "Load the model from here if it exists, and save it."),
    ] = None
    resume: Annotated[
        bool, option("--resume", None, STATE, "Go on from the saved position in the file.")
    ] = False
    from_start: Annotated[
        bool, option("--from-start", None, STATE, "Learn a file again that the state has learnt.")
    ] = False
    checkpoint_every: Annotated[
        int | None,
        option("--checkpoint-every", "N", STATE, "Save after every N events; about 10,000.", min=1),
    ] = None
    listen: Listen = None
    token_file: TokenFile = None


@dataclass(frozen=True)
class Answering:
    """The options of the commands that answer each event."""

    id: Annotated[
        str | None, option("--id", "COLUMN", COLUMNS, "Not a feature: copied to the output.")
    ] = None
    ignore: Annotated[
        list[str] | None, option("--ignore", "COLUMN", COLUMNS, "Not a feature. Repeatable.")
    ] = None
    output: Annotated[
        str | None,
        option("--output", "FILE", OUTPUT, "Write the answers here; - is standard output."),
    ] = None
    output_format: Annotated[
        OutputFormat | None,
        option("--output-format", None, OUTPUT, "By default, as the name or the input suggests."),
    ] = None
    alertmanager: Annotated[
        str | None,
        option("--alertmanager", "URL", PROMETHEUS, "For monitor and drift: send alerts here too."),
    ] = None
    no_learn: Annotated[
        bool, option("--no-learn", None, STATE, "Only answer: leave the model as it is.")
    ] = False

    def with_output(self) -> "Answering":
        """Send the rows to standard output, unless they have a file."""
        return dataclasses.replace(self, output=self.output or "-")


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's dataclass parameters as parameters of its own."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def regrouped(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
        command(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    regrouped.__signature__ = signature  # type: ignore[attr-defined]
    regrouped.__annotations__ = {each.name: each.annotation for each in flat}
    return regrouped
