"""The state file: a model, and what a run must know to carry on where it stopped."""

import pickle
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from streamdens import inspection, storage
from streamdens.catalog import KEY_DIGEST, bytes_with_notes, load_with_notes
from streamdens.evaluation.trials import Example
from streamdens.io.errors import InputError
from streamdens.io.positions import from_notes, to_notes
from streamdens.io.reading.kinds import NUMERIC, TEXT, ColumnKind, is_kind
from streamdens.run.foreign import Foreign
from streamdens.run.imprints import Imprint
from streamdens.storage.container import PICKLE_MAGIC

NOTES_VERSION = 1
# With so many keys, a state is saved so that each key's model can be made when it is first used.
MANY_KEYS = 100


@dataclass
class State:
    model: Any
    positions: dict[str, Any] = field(default_factory=dict)
    """How far each source has been read."""
    kinds: dict[str, ColumnKind] = field(default_factory=dict)
    labels: list[Hashable] = field(default_factory=list)
    held: deque[Example | None] = field(default_factory=deque)
    """The latest events under `--label-delay`, with None for those that had no label."""
    scores: dict[str, Any] = field(default_factory=dict)
    """The job's own memory, such as what the baselines and `--flag-share` have learnt."""
    roles: dict[str, Any] = field(default_factory=dict)
    """The columns that were the target, the time and so on. An old file has none."""
    files: list[Imprint] = field(default_factory=list)
    """The latest files that it has learnt."""
    counts_seconds: bool | None = None
    """Whether the time column has proved to count seconds."""
    fed: int = 0
    """How many records a program has fed."""
    lacks_roles: bool = False
    """Whether it comes from a run that did not note its roles."""

    @property
    def progress(self) -> int:
        """A count that has grown whenever there are new rows to announce."""
        return self.model.n_events + self.scores.get("silences", 0)


def save_state(state: State, path: Path) -> None:
    write_state(state_bytes(state, path), path)


def write_state(data: bytes, path: Path) -> None:
    try:
        storage.write_atomically(path, data, is_private=True)
    except OSError as error:
        raise InputError(f"cannot save {path}: {error.strerror or error}") from error


def state_bytes(state: State, path: Path) -> bytes:
    notes = {
        "version": NOTES_VERSION,
        **to_notes(state.positions),
        "kinds": state.kinds,
        "labels": state.labels,
        "held": [example and example[:-1] for example in state.held],
        **{name: getattr(state, name) for name in _OPTIONAL},
        "files": list(map(tuple, state.files)),
    }
    if (keyed := inspection.wrapper(state.model, "PerKey")) and len(keyed) >= MANY_KEYS:
        notes[KEY_DIGEST] = keyed._digest()
    if from_notes(notes) is None:
        raise InputError(f"cannot save {path}: its positions could not be loaded again")
    try:
        if isinstance(model := state.model, Foreign):
            return PICKLE_MAGIC + pickle.dumps((model.inner, model.n_events, notes))
        return bytes_with_notes(model, notes)
    except (ValueError, TypeError, AttributeError, pickle.PickleError) as error:
        raise InputError(f"cannot save {path}: {error}") from error


def load_state(path: Path, is_foreign: bool = False) -> State:
    """Load a state file, or a model that `save` wrote. Only a foreign model is unpickled."""
    model: Any
    try:
        model, notes = _unpickle(path) if is_foreign else load_with_notes(path)
    except ValueError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    state = State(model) if notes is None else _from_notes(model, notes, path)
    for name, is_nominal in inspection.is_nominal(model).items():
        state.kinds.setdefault(name, TEXT if is_nominal else NUMERIC)
    if KEY_DIGEST not in (notes or ()):
        state.labels += [y for y in inspection.class_counts(model) if y not in state.labels]
    return state


def _unpickle(path: Path) -> tuple[Foreign, Any]:
    with open(path, "rb") as file:
        if file.read(len(PICKLE_MAGIC)) != PICKLE_MAGIC:
            raise ValueError("it is not the state of a model from another library")
        try:
            model, n_events, notes = pickle.load(file)
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"its model cannot be unpickled: {error!r}") from error
    return Foreign(model, n_events), notes


def _from_notes(model: Any, notes: Any, path: Path) -> State:
    match notes:
        case {"version": int(version)} if version > NOTES_VERSION:
            raise InputError(f"cannot load {path}: a newer streamdens wrote it; upgrade")
        case {"version": 1, "kinds": dict(kinds), "labels": list(labels), "held": list(held)} if (
            (positions := from_notes(notes)) is not None
            and all(map(is_kind, kinds.values()))
            and all(isinstance(label, Hashable) for label in labels)
            and all(map(_is_held, held))
            and all(is_sound(notes[name]) for name, is_sound in _OPTIONAL.items() if name in notes)
        ):
            examples = deque(example and Example(*example[:5]) for example in held)
            more = {name: notes[name] for name in _OPTIONAL if name in notes}
            last = [Imprint(mark=positions["file"])] if "file" in positions else []
            more["files"] = [Imprint(*each) for each in more.get("files", last)]
            return State(
                model, positions, kinds, labels, examples, **more, lacks_roles="roles" not in notes
            )
    raise InputError(f"cannot load {path}: its notes on the run are not those of this command")


def _is_held(example: object) -> bool:
    match example:
        case None | (dict(), _, float(), float() | datetime() | None, str(), *_):
            return True
    return False


def _is_imprint(imprint: object) -> bool:
    match imprint:
        case tuple((int(), bytes(), int(), bytes(), tuple((int(), int())))):
            return True
    return False


def _is_role(role: str, value: object) -> bool:
    if role == "ignore":
        return isinstance(value, list) and all(isinstance(name, str) for name in value)
    return isinstance(value, str | None)


# The notes that an older file may lack, and a check of each.
_OPTIONAL: dict[str, Any] = {
    "scores": lambda scores: isinstance(scores, dict),
    "roles": lambda roles: isinstance(roles, dict) and all(map(_is_role, roles, roles.values())),
    "files": lambda files: isinstance(files, list) and all(map(_is_imprint, files)),
    "counts_seconds": lambda value: isinstance(value, bool | None),
    "fed": lambda count: isinstance(count, int),
}
