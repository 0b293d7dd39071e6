"""A model as plain data, and the versions of that data."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

FORMAT_VERSION = 1


@dataclasses.dataclass
class Snapshot:
    """Everything that a model is. Files, pickles and copies all go through one."""

    estimator: str
    arguments: dict[str, Any]
    features: list[Any]
    nominal: list[bool]
    labels: list[Any]
    arrays: dict[str, NDArray[Any]]


# For each past version, the function that turns one of its snapshots into the next version's.
_MIGRATIONS: dict[int, Callable[[Snapshot], Snapshot]] = {}


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the model was saved in the newer format {version}, and this streamdens reads up to "
            f"format {FORMAT_VERSION}: upgrade streamdens"
        )


def upgrade(snapshot: Snapshot, version: int) -> Snapshot:
    check_version(version)
    for past in range(version, FORMAT_VERSION):
        snapshot = _MIGRATIONS[past](snapshot)
    return snapshot
