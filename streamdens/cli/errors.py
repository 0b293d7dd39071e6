"""The ways in which a command ends early or sets an event aside."""

import importlib
from types import ModuleType


class UserError(Exception):
    """A mistake that the user can put right. It ends the command with a message."""


class BadEvent(ValueError):
    """One event that cannot be used. It is a ValueError, like a model's own refusals."""


class Interrupted(Exception):
    """A signal asked the run to stop. Raised only between events."""


def excerpt(value: object, width: int = 60) -> str:
    """Quote a user's value for a message, however long it is."""
    text = repr(value)
    return text if len(text) <= width else f"{text[:width]}..."


def import_extra(module: str, package: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(f"{error}; install it with: pip install {package}") from error
