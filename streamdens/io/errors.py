"""The ways in which a run ends early, sets an event aside, or tells the user something."""

import importlib
import logging
from types import ModuleType

log = logging.getLogger("streamdens")


class InputError(Exception):
    """A source, a file or an option that cannot be used. The message says how to put it right."""


class BadEvent(ValueError):
    """One event that cannot be used. It is a ValueError, like a model's own refusals."""


class Interrupted(Exception):
    """A source was asked to stop while it was waiting or searching for its next record."""


def excerpt(value: object, width: int = 60) -> str:
    """Quote a user's value for a message, however long it is."""
    text = repr(value)
    return text if len(text) <= width else f"{text[:width]}..."


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def import_extra(module: str, package: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{error}; install it with: pip install {package}") from error
