"""Which names and labels are one and the same, however a file spells them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

TRUTH = {"true": 1.0, "false": 0.0}

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d+)?")


def normalised(text: str) -> str:
    """Return the one spelling of texts that look alike: trimmed, with accents composed."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ").strip()


def name_key(name: object) -> str:
    """Return what two spellings of one feature's name have in common."""
    return normalised(str(name)).casefold()


def label_key(label: Hashable) -> Hashable:
    """Return what 1, "1" and "1.0" have in common, and likewise true, "True" and "TRUE"."""
    text = str(label)
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else TRUTH.get(text.lower(), text)


def id_key(id: object) -> Any:
    """Return an ID as a table and JSON would both give it: 17 for "17", but "017" as it is."""
    if type(id) is str:
        return int(id) if _PLAIN_INTEGER.fullmatch(id) else id or None
    return int(id) if type(id) is float and id.is_integer() else id
