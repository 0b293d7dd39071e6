"""Numbers with units, as dashboards and logs write them: 980 MiB, 1.2 kB/s, 1m30s, 12%."""

import re
from decimal import Decimal
from typing import NamedTuple

from streamdens.io.reading import cells
from streamdens.io.reading.symbols import PLAIN, SIZES

LONGEST_CELL = 80
# As in $1.2K and 1.2K req/s.
_MULTIPLES = {None: 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "T": 10**12}

_NUMBER = r"(?:\d[\d.,]*+|[.,]\d++)(?:[eE][-+]?\d++)?|NaN|Inf(?:inity)?|∞"
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₽₩₺₴]"
_QUANTITY = re.compile(
    rf"(?P<number>[-+]?(?:{_NUMBER}))(?:(?P<multiple>[kKMBT])(?= ))?(?P<space> *)(?P<symbol>\D\S*)"
)
_AMOUNT = re.compile(
    rf"(?P<sign>-?)(?P<symbol>{_CURRENCY}) ?(?P<number>-?(?:{_NUMBER}))(?P<multiple>[kKMBT])?"
)
_PART = re.compile(r"(\d++(?:\.\d++)?) ?([a-zµ]++)[ ,:]*+")
_GROUPED = re.compile(r"[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")
# A symbol that is not in the tables counts if it is a rate, or a short word after a space.
_RATE = re.compile(rf"[^\W\d]{{0,12}}/(s|min|h)|{_CURRENCY}")
_WORD = re.compile(r"[^\W\d]{1,7}|[^\W\d]{1,4}/[^\W\d]{1,4}[23]?|%R?H")


class Quantity(NamedTuple):
    written: float
    """The number as it stands in the cell."""
    values: dict[str, float]
    """Its value in each unit that may be meant, the likeliest first: 5m is 5 m or 300 s."""
    could_be_code: bool = False
    """Whether it reads like 3B or 12A, which name things more often than they measure them."""

    @property
    def unit(self) -> str:
        return next(iter(self.values))

    @property
    def is_plain(self) -> bool:
        return self.values == {PLAIN: self.written}


def to_quantity(cell: object, decimal: str = ".") -> Quantity | None:
    """Read a tidy cell that holds a number and a unit. Anything else gives None.

    >>> [to_quantity(cell).values for cell in ("1.5 KiB", "250ms", "1m30s", "12%", "1.2K req/s")]
    [{'B': 1536.0}, {'s': 0.25}, {'s': 90.0}, {'%': 12.0}, {'req/s': 1200.0}]
    """
    if not isinstance(cell, str) or len(cell) > LONGEST_CELL:
        return None
    text = _respelt(cell)
    if match := _AMOUNT.fullmatch(text):
        digits, is_spaced = match["sign"] + match["number"], True
    elif match := _QUANTITY.fullmatch(text):
        digits, is_spaced = match["number"], bool(match["space"])
    if not (match and (sizes := _sizes(match["symbol"], is_spaced))):
        return _to_duration(text) if decimal == "." else None
    if decimal == "." and _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    if (number := cells.to_number(digits, decimal)) is None:
        return None
    # In decimal arithmetic, 1.1 kB is exactly 1100.
    exact = Decimal(repr(number)) * _MULTIPLES[match["multiple"]]
    symbol = match["symbol"]
    is_letter = len(symbol) == 1 and symbol.isalpha() and symbol not in "smg"
    could_be_code = is_letter and not is_spaced and digits.isdecimal()
    values = {unit: float(exact * size) for unit, size in sizes.items()}
    return Quantity(number, values, could_be_code)


def is_symbol(text: str) -> bool:
    """Tell whether some text is a unit that is known by name, or a rate."""
    return bool(_sizes(_respelt(text), is_spaced=False))


def _respelt(text: str) -> str:
    text = text.replace("−", "-").replace("\N{GREEK SMALL LETTER MU}", "µ").replace("\u2009", " ")
    return text.removesuffix("ec") if text.endswith("/sec") else text


def _sizes(symbol: str, is_spaced: bool) -> dict[str, Decimal] | None:
    if symbol in SIZES:
        return SIZES[symbol]
    if _RATE.fullmatch(symbol):
        return {symbol: Decimal(1)}
    if is_spaced and _WORD.fullmatch(symbol):
        return {
            symbol.removesuffix("s") if len(symbol) > 3 and symbol.isalpha() else symbol: Decimal(1)
        }
    return None


def _to_duration(text: str) -> Quantity | None:
    """Read a length of time in several parts, the longest first, such as 1h2m3.5s."""
    unsigned = text.removeprefix("-")
    if not unsigned[:1].isdecimal() or _PART.sub("", unsigned):
        return None
    parts = [(Decimal(n), SIZES.get(word, {}).get("s", 0)) for n, word in _PART.findall(unsigned)]
    sizes = [size for _, size in parts]
    if len(parts) < 2 or not all(sizes) or sizes != sorted(set(sizes), reverse=True):
        return None
    seconds = float(sum(number * size for number, size in parts)) * (1 if text == unsigned else -1)
    return Quantity(seconds, {"s": seconds})
