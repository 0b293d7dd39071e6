"""The ways in which a run ends early, sets an event aside, or tells the user something."""

import importlib
import logging
import re
from types import ModuleType

log = logging.getLogger("streamdens")

# The login before a host, and a setting that holds a secret. `Path` leaves a URL only one slash.
_LOGIN = re.compile(r"""((?<![\w+])[\w+]+:/+|(?<![^\s'"(=]))[^\s'"/:@]*:(?!/)\S*@(?=[\w\[])""")
_SECRET = re.compile(r"((?:password|secret|token|\.pem|jaas\.config)=)[^&\s]+", re.IGNORECASE)


class InputError(Exception):
    """A source, a file or an option that cannot be used. The message says how to put it right."""


class BadEvent(ValueError):
    """One event that cannot be used. It is a ValueError, like a model's own refusals."""


class Interrupted(Exception):
    """A source was asked to stop while it was waiting or searching for its next record."""


def excerpt(value: object, width: int = 60) -> str:
    """Quote a user's value for a message, however long it is."""
    text = without_secrets(repr(value)[: width + 1000])
    return text if len(text) <= width else f"{text[:width]}..."


def without_secrets(text: str) -> str:
    """Hide the passwords in any URL that a message quotes.

    >>> without_secrets("no file redis://me:hunter2@db/0?stream=a&password=hunter2")
    'no file redis://***@db/0?stream=a&password=***'
    """
    return _SECRET.sub(r"\1***", _LOGIN.sub(r"\1***@", text))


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
