"""From each format to the next: pure functions between snapshots, which import no estimator."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from streamdens.storage import schema
from streamdens.storage.migrations import to_2, to_3
from streamdens.storage.snapshot import Snapshot, Stack

_MIGRATIONS: dict[int, Callable[[Snapshot], Snapshot]] = {2: to_2.migrate, 3: to_3.migrate}


def upgrade(snapshot: Snapshot, version: int) -> Snapshot:
    """Return a snapshot, and all within it, in today's format."""
    schema.check_version(version)
    schema.check(snapshot, version)

    def inner(value: Any) -> Any:
        if isinstance(value, Stack):
            return Stack({key: upgrade(each, version) for key, each in value.items()})
        return upgrade(value, version) if isinstance(value, Snapshot) else value

    snapshot = dataclasses.replace(
        snapshot,
        arguments={name: inner(value) for name, value in snapshot.arguments.items()},
        values={name: inner(value) for name, value in snapshot.values.items()},
    )
    for later in range(version + 1, schema.FORMAT_VERSION + 1):
        snapshot = _MIGRATIONS[later](snapshot)
        schema.check(snapshot, later)
    return snapshot
