"""The detector, from format 1 to format 2."""

from __future__ import annotations

from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    """Only its keys have changed."""
