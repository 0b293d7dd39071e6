"""Sources, records and outputs. Messages go to the logger `streamdens`, and errors are raised."""

import importlib
from typing import TYPE_CHECKING

from streamdens.io.errors import BadEvent, InputError

if TYPE_CHECKING:
    from streamdens.io.events import read

__all__ = ["BadEvent", "InputError", "read"]


def __getattr__(name: str) -> object:
    # Reading times imports Numba, which `streamdens --help` should not pay for.
    if name != "read":
        raise AttributeError(f"module 'streamdens.io' has no attribute {name!r}")
    return importlib.import_module("streamdens.io.events").read
