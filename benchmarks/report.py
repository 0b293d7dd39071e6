"""Tables in Markdown, and their places in the manual."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

Tables = dict[str, str]  # by the name of their place in the manual


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def figure(value: float) -> str:
    """Write a number to about three significant digits."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def size(nbytes: float) -> str:
    return f"{nbytes / 2**10:,.0f} KiB" if nbytes < 2**20 else f"{nbytes / 2**20:,.1f} MiB"


def best_in_bold(values: Sequence[float], style: str, best: float) -> list[str]:
    cells = [format(value, style) for value in values]
    return [f"**{cell}**" if cell == format(best, style) else cell for cell in cells]


def page_with(name: str, folder: Path) -> Path:
    for page in sorted(folder.glob("*.md")):
        if f"<!-- {name} -->" in page.read_text("utf-8"):
            return page
    raise LookupError(f"no page has a place for the table {name!r}")


def splice(page: str, name: str, text: str) -> str:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    place = re.compile(f"(<!-- {name} -->).*?(<!-- end -->)", re.DOTALL)
    return place.sub(lambda match: f"{match[1]}\n\n{text}\n\n{match[2]}", page)
