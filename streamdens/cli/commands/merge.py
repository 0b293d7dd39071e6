"""`streamdens merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from streamdens.cli.options import option
from streamdens.cli.terminal import say


def merge(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Two or more saved models.")],
    output: Annotated[Path, option("--output", "FILE", None, "Where to save the merged model.")],
) -> None:
    """Merge saved models into one model of all their events."""
    from streamdens.run.merging import merge_states

    merged = merge_states(files, output)
    say(f"merged {len(files)} models, of {merged.model.n_events:,} events in all, into {output}")
