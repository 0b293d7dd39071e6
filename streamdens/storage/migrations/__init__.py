"""From each format to the next: pure functions between snapshots, which import no estimator."""

from __future__ import annotations

from collections.abc import Callable

from streamdens.storage import schema
from streamdens.storage.migrations import to_2
from streamdens.storage.snapshot import Snapshot

_MIGRATIONS: dict[int, Callable[[Snapshot], Snapshot]] = {2: to_2.migrate}


def upgrade(snapshot: Snapshot, version: int) -> Snapshot:
    """Return a snapshot in today's format. Any within it must have been upgraded already."""
    schema.check_version(version)
    schema.check(snapshot, version)
    for later in range(version + 1, schema.FORMAT_VERSION + 1):
        snapshot = _MIGRATIONS[later](snapshot)
        schema.check(snapshot, later)
    return snapshot
