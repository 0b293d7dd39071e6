"""Merges state files into one that a run can go on with."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from streamdens import inspection
from streamdens.io.errors import InputError, log
from streamdens.io.positions import merge_positions
from streamdens.io.reading.cells import option_key
from streamdens.io.reading.kinds import merge_kinds
from streamdens.run.board import Notice, merged_boards
from streamdens.run.journal import Journal
from streamdens.run.lock import journal_of, locked
from streamdens.run.resuming import FILE_LIMIT
from streamdens.run.state import State, load_state, save_state
from streamdens.storage.container import is_model


def merge_states(files: Sequence[Path], output: Path) -> State:
    if len(files) < 2:
        raise InputError("merge takes two or more files")
    with locked(output):
        _check_output(output, files)
        merged = _load_and_catch_up(files[0])
        positions, boards = [merged.positions], [merged.scores.get("board", {})]
        incidents = [_incidents(merged.model, boards[0])]
        for path in files[1:]:
            state = _load_and_catch_up(path)
            boards.append(state.scores.get("board", {}))
            incidents.append(_incidents(state.model, boards[-1]))
            try:
                _absorb(merged, state)
            except (ValueError, TypeError) as error:
                raise InputError(f"cannot merge {path} into {files[0]}: {error}") from error
            positions.append(state.positions)
        merged.positions = merge_positions(positions)
        merged.scores, merged.fed = {}, 0
        if any(incidents):
            after = [_incidents(merged.model, board) for board in boards]
            merged.scores["board"] = merged_boards(
                boards, lambda at, notice: incidents[at][_key(notice)] == after[at][_key(notice)]
            )
        save_state(merged, output)
    return merged


def _incidents(model: Any, board: dict[str, Any]) -> dict[tuple[Any, ...], list[Any]]:
    """Give the starts of the open incidents of each key that the board has one for."""
    starts = {}
    for key in map(_key, board.get("open", {}).values()):
        monitor = model.get(inspection.key_of(model, key)) if key else model
        starts[key] = [each.start for each in getattr(monitor, "incidents", ())]
    return starts


def _key(notice: Notice) -> tuple[Any, ...]:
    return tuple(notice["key"].values())


def _check_output(output: Path, files: Sequence[Path]) -> None:
    if output.is_file() and output.stat().st_size:
        if not is_model(output):
            raise InputError(f"--output {output} would write over a file that is no saved model")
        if not any(path.exists() and output.samefile(path) for path in files):
            log.warning(f"the model that {output} holds is replaced, not merged in")


def _absorb(merged: State, state: State) -> None:
    _respell(state, merged)
    merged.kinds = merge_kinds(merged.kinds, state.kinds)
    merged.model.merge(state.model)
    merged.labels += [y for y in state.labels if y not in merged.labels]
    merged.files = list(dict.fromkeys([*merged.files, *state.files]))[-FILE_LIMIT:]
    # A role is kept unless the states name different columns for it.
    for role, name in state.roles.items():
        own = merged.roles.setdefault(role, name)
        if role == "ignore":
            merged.roles[role] = list(dict.fromkeys([*own, *name]))
        elif own and name and option_key(own) != option_key(name):
            merged.roles[role] = None


def _respell(state: State, like: State) -> None:
    """Give classes and features the spellings that they would have got in one run."""
    feature = inspection.feature_speller(
        inspection.is_nominal(like.model), inspection.is_nominal(state.model)
    )
    label = inspection.label_speller(like.labels)
    state.labels = list(map(label, state.labels))
    state.kinds = {feature(name): kind for name, kind in state.kinds.items()}
    inspection.respell(state.model, feature, label)


def _load_and_catch_up(path: Path) -> State:
    """Learn the labels that `--label-delay` held, since no later event will release them."""
    state = load_state(path)
    if _has_unsaved_records(journal_of(path), state):
        raise InputError(
            f"the service of {path} was killed, and its last records are only in its journal; "
            "start it again, and stop it with Ctrl-C"
        )
    for example in filter(None, state.held):
        try:
            state.model.learn_one(example.x, example.y, example.w, example.t)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} holds a bad event, from {example.place}: {error}") from error
    state.held.clear()
    return state


def _has_unsaved_records(path: Path, state: State) -> bool:
    """A service that is running holds its journal, and is merged as of its last checkpoint."""
    with suppress(OSError):
        if path.exists():
            with closing(Journal(path, patience=0)) as journal:
                return any(journal.entries(after=state.fed))
    return False
