"""The saved format and its migrations. It holds data only: loading never runs code."""

from streamdens.storage.container import as_damage, pack, read, unpack, write_atomically
from streamdens.storage.snapshot import FORMAT_VERSION, Snapshot, upgrade

__all__ = [
    "FORMAT_VERSION",
    "Snapshot",
    "as_damage",
    "pack",
    "read",
    "unpack",
    "upgrade",
    "write_atomically",
]
