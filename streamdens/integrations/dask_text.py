"""Gives back the values that Dask has turned into text.

By default Dask makes strings of every column of Python objects: decimals, dates, and booleans with
gaps. A model would take those for categories. Only the frame's sources show what they were.
"""

from __future__ import annotations

import contextlib
import datetime as dt
import re
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from decimal import Decimal
from typing import Any

import dask.dataframe as dd
import pandas as pd

from streamdens.exceptions import StreamdensWarning

Kinds = dict[Hashable, str]  # by column, as pandas infers them

_SAMPLE = 1000  # values
_SPELT_VALUE = re.compile(r"True|False|-?\d+\.\d+|\d{4}-\d\d-\d\d([ T].*)?")


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": {"True": True, "False": False}.__getitem__,
    "decimal": Decimal,
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "timedelta": pd.Timedelta,
    **dict.fromkeys(["integer", "floating", "mixed-integer-float"], _number),
}


def former_kinds(frame: dd.DataFrame, nominal: Collection[Hashable]) -> Kinds:
    """Return the kind that each column had before it became text. Warn where that is lost."""
    texts = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    kinds: Kinds = {}
    may_be_converted = False
    for source in _sources(frame) if texts else ():
        may_be_converted |= source is None or any(source.dtypes == "object")
        for name in texts if source is not None else ():
            if name in source.columns and kinds.get(name, "empty") == "empty":
                kinds[name] = _kind(source[name])
    for name in texts if may_be_converted else ():
        is_known = kinds.get(name) in (*_PARSERS, "string") or name in nominal
        if not is_known and _looks_converted(_sample(frame[name])):
            warnings.warn(
                f"column {name!r} has numbers, dates or booleans as text, and is read as "
                "categories. If Dask has made it text, make the frame with its setting "
                "dataframe.convert-string off. If not, list it in nominal_attributes",
                StreamdensWarning,
                stacklevel=3,
            )
    return {name: kind for name, kind in kinds.items() if kind in _PARSERS}


def restored(rows: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
    """Parse a partition's text. A column that the user has since made other text stays so."""
    rows = rows.copy(deep=False)
    for name, kind in kinds.items():
        with contextlib.suppress(ValueError, KeyError, ArithmeticError):
            parse, texts = _PARSERS[kind], rows[name].tolist()
            values = [parse(text) if isinstance(text, str) else None for text in texts]
            rows[name] = pd.Series(values, rows.index, object)
    return rows


def _sources(frame: dd.DataFrame) -> Iterator[Any]:
    """Yield each frame that Dask converts, as it was before, or None for one that is persisted."""
    for step in frame.expr.walk():
        kind = type(step).__name__
        if kind == "FromGraph":
            yield None
        elif kind == "ArrowStringConversion" and step.ndim == 2:
            yield dd.DataFrame(step.frame)
        elif kind.startswith("FromPandas"):
            yield pd.DataFrame(step.operand("frame")._data)


def _kind(column: Any) -> str:
    return pd.api.types.infer_dtype(_sample(column)) if column.dtype == "object" else "string"


def _sample(column: Any) -> pd.Series:
    """Return a column's first values. Later partitions are read only if the first has none."""
    column = column.dropna()
    if isinstance(column, pd.Series):
        return column.head(_SAMPLE)
    first = column.partitions[0].compute().head(_SAMPLE)
    return first if len(first) else column.map_partitions(pd.Series.head, 1).compute()


def _looks_converted(texts: pd.Series) -> bool:
    return 2 * sum(bool(_SPELT_VALUE.fullmatch(text)) for text in texts) > len(texts)
