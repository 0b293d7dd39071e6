"""The state file: a model, and what the command must know to carry on where it stopped."""

import glob
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamdens import inspection
from streamdens.evaluation.trials import Example
from streamdens.io.errors import InputError
from streamdens.io.positions import from_notes, to_notes
from streamdens.io.reading.kinds import NUMBER, NUMERIC, TEXT, TIME, ColumnKind

NOTES_VERSION = 1


@dataclass
class Checkpoint:
    model: Any
    positions: dict[str, Any] = field(default_factory=dict)
    """How far each source has been read."""
    kinds: dict[str, ColumnKind] = field(default_factory=dict)
    labels: list[Hashable] = field(default_factory=list)
    held: deque[Example | None] = field(default_factory=deque)
    """The latest events under `--label-delay`, with None for those that had no label."""
    scores: dict[str, Any] = field(default_factory=dict)
    """What the baselines and `--flag-share` have learnt."""


def save_state(state: Checkpoint, path: Path) -> None:
    from streamdens.catalog import save_with_notes

    notes = {
        "version": NOTES_VERSION,
        **to_notes(state.positions),
        "kinds": state.kinds,
        "labels": state.labels,
        "held": [example and tuple(example) for example in state.held],
        "scores": state.scores,
    }
    if from_notes(notes) is None:
        raise InputError(f"cannot save {path}: its positions could not be loaded again")
    try:
        save_with_notes(state.model, path.resolve(), notes)
    except OSError as error:
        raise InputError(f"cannot save {path}: {error.strerror or error}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot save {path}: {error}") from error


def load_state(path: Path) -> Checkpoint:
    """Load a state file, or a model that `save` wrote."""
    from streamdens.catalog import load_with_notes

    try:
        model, notes = load_with_notes(path)
    except ValueError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    state = Checkpoint(model) if notes is None else _from_notes(model, notes, path)
    for name, is_nominal in inspection.is_nominal(model).items():
        state.kinds.setdefault(name, TEXT if is_nominal else NUMERIC)
    state.labels += [y for y in inspection.class_counts(model) if y not in state.labels]
    return state


def _from_notes(model: Any, notes: Any, path: Path) -> Checkpoint:
    match notes:
        case {"version": int(version)} if version > NOTES_VERSION:
            raise InputError(f"cannot load {path}: a newer streamdens wrote it; upgrade")
        case {
            "version": 1,
            "kinds": dict(kinds),
            "labels": list(labels),
            "held": list(held),
        } if (
            (positions := from_notes(notes)) is not None
            and all(map(_is_kind, kinds.values()))
            and all(isinstance(label, Hashable) for label in labels)
            and all(map(_is_held, held))
            and isinstance(notes.get("scores", {}), dict)
        ):
            examples = deque(example and Example(*example) for example in held)
            return Checkpoint(model, positions, kinds, labels, examples, notes.get("scores", {}))
    raise InputError(f"cannot load {path}: its notes on the run are not those of this command")


def _is_kind(kind: object) -> bool:
    return isinstance(kind, int) or kind in (NUMBER, NUMERIC, TEXT, TIME)


def _is_held(example: object) -> bool:
    match example:
        case None | (dict(), _, float(), float() | None, str(), str()):
            return True
    return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs away from a state file. The system lets go if this one is killed."""
    import portalocker

    # Each save replaces the state file, so the lock has to be on another.
    lock = portalocker.TemporaryFileLock(f"{path.resolve()}.lock", timeout=0)
    try:
        lock.acquire()
    except portalocker.AlreadyLocked:
        raise InputError(f"{path} is in use by another run of streamdens") from None
    except portalocker.LockException as error:
        raise InputError(f"cannot lock {path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        _remove_drafts(path.resolve())
        yield
    finally:
        lock.release()


def _remove_drafts(path: Path) -> None:
    """Clear up after runs that were killed in the middle of a save."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink(missing_ok=True)
