"""The saved format and its migrations. It holds data only: loading never runs code."""

from streamdens.storage.container import as_damage, pack, read, unpack, write_atomically
from streamdens.storage.migrations import upgrade
from streamdens.storage.schema import FORMAT_VERSION
from streamdens.storage.snapshot import Snapshot, Stack
from streamdens.storage.stack import with_extremes_only

__all__ = [
    "FORMAT_VERSION",
    "Snapshot",
    "Stack",
    "as_damage",
    "pack",
    "read",
    "unpack",
    "upgrade",
    "with_extremes_only",
    "write_atomically",
]
