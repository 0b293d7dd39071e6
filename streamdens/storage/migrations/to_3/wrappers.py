"""The wrappers, from format 2 to format 3."""

from __future__ import annotations

from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    """Both formats hold the same."""
