"""What one cell says: a number, a time, some text, or nothing."""

import math
import re
from datetime import datetime

from streamdens.events import times
from streamdens.events.spelling import TRUTH, name_key, normalised
from streamdens.io.errors import BadEvent, excerpt

_MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"])
# These can be real categories and labels, but they cannot be numbers.
_NO_NUMBER = _MISSING | {"none", "nil", "missing", "n.a.", ".", "-", "--", "–", "—"}

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_COMMA_NUMBER = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_OTHER_DATE = re.compile(
    r"(\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{4}[/.]\d\d?[/.]\d\d?|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4})([T ,].*)?"
)
_DRESSED_NUMBER = re.compile(
    r"""[-+(]? (?: (?:[A-Z]{0,2}\$ | [€£¥₹<>~] | [<>]= | USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR) \ ?
        | ' | ="  # a spreadsheet's ways to keep a number as text
        | [A-Z]{3}\ (?=-?[\d,]*\.\d) )? -?
    (?: \d{1,3}(?:[,'\ ]\d{3})+ (?:[.,]\d+)? | \d*[.,]\d+ | \d+ )
    (?: [-)%$€£¥₹"] | [dD][-+]\d+ | \ [^\d\s]{1,7} | [kmcµμn]?[gms] | [kKMG]i?B | °[CF]? )?""",
    re.VERBOSE,
)


def tidy(text: str) -> str:
    """Give the one spelling of texts that look alike: trimmed, with accents composed."""
    if text.isascii():
        return text.strip()
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadEvent(f"{excerpt(text)} is not valid Unicode") from None
    return normalised(text)


def option_key(name: str) -> str:
    """Give what an option must share with a column's name. A space stands for a line break."""
    return " ".join(name_key(name).split())


def is_missing(cell: object) -> bool:
    """Tell whether a cell that could hold any text holds nothing."""
    if isinstance(cell, str):
        return cell == "None" or cell.lower() in _MISSING
    return cell is None or cell != cell


def is_missing_number(cell: object) -> bool:
    """Tell whether a cell that should hold a number or a time holds nothing."""
    return cell.lower() in _NO_NUMBER if isinstance(cell, str) else is_missing(cell)


def to_number(cell: object, decimal: str = ".") -> float | None:
    """Read a number, with true and false as 1 and 0. Anything else gives None.

    >>> to_number("−1.5e3"), to_number("1.234,5", decimal=","), to_number("1,5")
    (-1500.0, 1234.5, None)
    """
    if isinstance(cell, int | float):
        try:
            return float(cell)
        except OverflowError:
            return math.inf
    if not isinstance(cell, str):
        return None
    text = cell.replace("−", "-").replace("．", ".").replace("∞", "inf")
    if decimal == "," and _COMMA_NUMBER.fullmatch(text):
        text = text.replace(".", "").replace(" ", "").replace(",", ".")
    elif decimal == "," and "." in text:
        return None
    try:
        return float(text)
    except ValueError:
        return TRUTH.get(text.lower())


def to_date(cell: object) -> datetime | None:
    """Read an ISO 8601 time. Else give None."""
    return times.parse(cell) if isinstance(cell, str) and ISO_TIME.fullmatch(cell) else None


def looks_like_date(text: str) -> bool:
    return bool(_OTHER_DATE.fullmatch(text) or ISO_TIME.fullmatch(text))


def number_advice(text: str, decimal: str) -> str | None:
    """Say how to mend text that was meant as a number or a date. Plain text gives None."""
    if decimal == "." and to_number(text, ",") is not None and "," in text:
        return "pass --decimal , if that is a decimal comma, or remove thousands separators"
    if decimal == "," and to_number(text) is not None:
        return "it has a decimal point, but --decimal is a comma"
    if looks_like_date(text):
        return "write dates as in 2024-01-31T12:00:00, or pass --date-format, such as %d/%m/%Y"
    if _DRESSED_NUMBER.fullmatch(text.replace("−", "-")):
        return "write plain numbers, without brackets, bounds or thousands separators"
    return None
