"""The files beside a state: its lock, its outbox, its journal, and drafts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from streamdens.io.errors import InputError
from streamdens.storage.container import remove_drafts


def outbox_of(state: Path) -> Path:
    return Path(f"{state.resolve()}.outbox")


def journal_of(state: Path) -> Path:
    return Path(f"{state.resolve()}.journal")


def lock_of(state: Path) -> Path:
    return Path(f"{state.resolve()}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs away from a state file. The system lets go if this one is killed."""
    # Each save replaces the state file, so the lock has to be on another.
    lock = portalocker.TemporaryFileLock(lock_of(path), timeout=0)
    try:
        lock.acquire()
    except portalocker.AlreadyLocked:
        raise InputError(f"{path} is in use by another run of streamdens") from None
    except portalocker.LockException as error:
        raise InputError(f"cannot lock {path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        remove_drafts(path)
        remove_drafts(outbox_of(path))
        yield
    finally:
        lock.release()
