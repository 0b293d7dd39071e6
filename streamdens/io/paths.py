"""Keeps a run from writing over a file that it needs, or that holds a model."""

import os
import stat
from collections.abc import Hashable, Mapping
from itertools import combinations

from streamdens.io.errors import InputError
from streamdens.io.options import StrPath
from streamdens.storage.container import is_model

STDIN, STDOUT = 0, 1


def check_distinct(paths: Mapping[str, StrPath | int | None]) -> None:
    """Refuse two options that lead to one file, by any link or by a redirection of the shell."""
    files = {name: found for name in paths if (found := _identity(paths[name])) is not None}
    for first, second in combinations(files, 2):
        given = paths[first], paths[second]
        if files[first] == files[second] and given != (STDOUT, STDOUT):
            where = next((f", {path}" for path in given if not isinstance(path, int)), "")
            raise InputError(f"{first} and {second} are the same file{where}")


def check_no_model(option: str, path: StrPath) -> None:
    if os.path.isfile(path) and is_model(path):
        raise InputError(
            f"{option} {path} would write over a saved model; a run takes its model as --state"
        )


def _identity(path: StrPath | int | None) -> Hashable:
    """Give None for a terminal, a device or the shell's pipe, which hold nothing to lose."""
    if path is None:
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None if isinstance(path, int) else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
