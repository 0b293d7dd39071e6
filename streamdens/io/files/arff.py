"""ARFF, the format of Weka and MOA.

SciPy's reader holds the whole file. river's ends at the first bad row, and refuses the comma that
MOA writes after each. So the tokens are read here, by the rules of Weka's own reader.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from streamdens.io.errors import BadEvent, InputError, excerpt
from streamdens.io.files.header import SEARCHED_LINES
from streamdens.io.files.lines import Line
from streamdens.io.files.lookahead import Lookahead
from streamdens.io.reading.columns import OWN_WEIGHT
from streamdens.io.reading.kinds import NUMBER, TEXT, TIME
from streamdens.io.reading.labels import kept_apart
from streamdens.io.source import SIZE_LIMIT, Fields, Records

HEADER_LIMIT = 16 * SIZE_LIMIT

_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\"""")
# White space is the comma, and ASCII up to the space. Unicode's other spaces are letters.
_WORD = re.compile(r"[^\0- ,]+")
# A quote that never closes takes the rest of the line, to be noticed.
_TOKEN = re.compile(_QUOTED.pattern + r"""|[^\0- ,'"%{}]+|[{}]|[%'"].*""")
_BLANK = "".join(map(chr, range(ord(" ") + 1)))
_SYNTAX = re.compile(r"""['"%{}]""")
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_JAVA_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_STRPTIME_FIELDS = dict(
    pair.split("=")
    for pair in (
        *("yyyy=%Y", "yy=%y", "MMMM=%B", "MMM=%b", "MM=%m", "M=%m", "dd=%d", "d=%d", "EEEE=%A"),
        *("EEE=%a", "HH=%H", "H=%H", "hh=%I", "h=%I", "a=%p", "mm=%M", "ss=%S", "SSS=%f"),
        *("Z=%z", "XXX=%z", "%=%%"),
    )
)


class Attribute(NamedTuple):
    name: str
    kind: str
    omitted: str | None
    """The value that a sparse row leaves out."""
    values: Mapping[str, str] | None = None
    """The cell that each declared value gives."""
    date_format: str | None = None


def is_arff(lines: Lookahead) -> bool:
    """Look past the comments for the first declaration."""
    count = 0
    for _, text, _ in islice(lines.peek(), SEARCHED_LINES):
        if not _is_comment(text):
            return _keyword(text) in ("@relation", "@attribute")
        count += 1
    return count == SEARCHED_LINES


def read_attributes(lines: Iterator[Line]) -> list[Attribute]:
    """Take the lines up to @data."""
    attributes: dict[str, Attribute] = {}
    size = 0
    for (number, _), text, fault in lines:
        if _is_comment(text):
            continue
        keyword, size = _keyword(text), size + len(text)
        try:
            if fault or size > HEADER_LIMIT:
                raise fault or BadEvent("the declarations are longer than the limit of 16 MiB")
            if keyword.startswith("@data") and attributes:
                return list(attributes.values())
            if keyword == "@attribute":
                attribute = _attribute(_tokens(text)[1:])
                if attributes.setdefault(attribute.name, attribute) is not attribute:
                    raise BadEvent(f"there are two columns named {excerpt(attribute.name)}")
            elif keyword != "@relation":
                raise BadEvent(f"ARFF needs @attribute lines and then @data, not {excerpt(text)}")
        except BadEvent as error:
            raise InputError(f"line {number}: {error}") from None
    raise InputError("the ARFF declarations are not followed by @data")


def arff_records(lines: Iterator[Line | None], attributes: Sequence[Attribute]) -> Records:
    names = tuple(each.name for each in attributes)
    for line in lines:
        if line is None:
            yield None
            continue
        mark, text, fault = line
        if not _is_comment(text):
            try:
                yield mark, text, fault or _fields(text, names, attributes)
            except BadEvent as error:
                yield mark, text, error


def _is_comment(text: str) -> bool:
    return text.lstrip(_BLANK)[:1] in ("", "%")


def _keyword(text: str) -> str:
    word = _WORD.search(text)
    return word[0].lower() if word else ""


def _tokens(text: str) -> list[str]:
    if not _SYNTAX.search(text):
        return text.replace(",", " ").split() if text.isprintable() else _WORD.findall(text)
    tokens = _TOKEN.findall(text)
    if tokens[-1][0] in "'\"" and not _QUOTED.fullmatch(tokens[-1]):
        raise BadEvent("its quotes do not pair up")
    return tokens[:-1] if tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(_unescaped, token[1:-1])


def _unescaped(match: re.Match[str]) -> str:
    octal, letter = match.groups()
    return chr(int(octal, 8)) if octal else _ESCAPED.get(letter, letter)


def _attribute(tokens: list[str]) -> Attribute:
    name, kind, *rest = tokens if len(tokens) > 1 else ['""', ""]
    name = _unquoted(name)
    match kind.lower().partition("[")[0]:
        case "numeric" | "real" | "integer":
            return Attribute(name, NUMBER, "0")
        case "string":
            return Attribute(name, TEXT, None)
        case "date":
            pattern = _strptime_format(_unquoted(rest[0])) if rest else None
            return Attribute(name, TIME, "1970-01-01", date_format=pattern)
        case "{" if "}" in rest:
            values = kept_apart(_unquoted(token) for token in rest[: rest.index("}")])
            return Attribute(name, TEXT, next(iter(values.values()), None), values)
    raise BadEvent(
        f"cannot read the attribute {excerpt(' '.join(tokens))}; "
        "its type must be numeric, string, date or a {list of values}"
    )


def _strptime_format(java_format: str) -> str | None:
    """Translate a SimpleDateFormat. One that has no equal is left to --date-format."""

    def field(match: re.Match[str]) -> str:
        text = match[0]
        return text.strip("'").replace("%", "%%") if text[0] == "'" else _STRPTIME_FIELDS[text]

    try:
        return _JAVA_FIELD.sub(field, java_format)
    except KeyError:
        return None


def _fields(text: str, names: tuple[str, ...], attributes: Sequence[Attribute]) -> Fields:
    tokens, weight = _tokens(text), None
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], tokens[-2]
    if tokens[:1] == ["{"]:
        row = _sparse_row(tokens, attributes)
    elif len(tokens) == len(attributes):
        row = list(map(_cell, tokens, attributes))
    else:
        raise BadEvent(f"there are {len(attributes)} attributes, but this row has {len(tokens)}")
    return (names, row) if weight is None else ((*names, OWN_WEIGHT), [*row, weight])


def _sparse_row(tokens: list[str], attributes: Sequence[Attribute]) -> list[str | None]:
    if tokens[-1] != "}" or len(tokens) % 2:
        raise BadEvent("a sparse row is written {index value, index value}")
    row = [each.omitted for each in attributes]
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise BadEvent(f"{excerpt(index)} is not the index of an attribute")
        row[int(index)] = _cell(token, attributes[int(index)])
    return row


def _cell(token: str, attribute: Attribute) -> str | None:
    name, kind, _, values, date_format = attribute
    if token == "?":
        return None
    text = _unquoted(token)
    if text == "?" and (kind != TEXT if values is None else text not in values):
        raise BadEvent(f"column {excerpt(name)}: a quoted '?' is text; write a missing value as ?")
    if values is not None:
        if text in values:
            return values[text]
        raise BadEvent(f"column {excerpt(name)}: {excerpt(text)} is not among its declared values")
    if date_format:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, date_format).isoformat()
        raise BadEvent(f"column {excerpt(name)}: {excerpt(text)} is not a date as declared")
    return text
