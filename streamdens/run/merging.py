"""Merges state files into one that a run can go on with."""

from collections.abc import Sequence
from pathlib import Path

from streamdens import inspection
from streamdens.io.errors import InputError, log
from streamdens.io.positions import merge_positions
from streamdens.io.reading.cells import option_key
from streamdens.io.reading.kinds import merge_kinds
from streamdens.run.lock import locked
from streamdens.run.resuming import FILE_LIMIT
from streamdens.run.state import State, load_state, save_state
from streamdens.storage.container import is_model


def merge_states(files: Sequence[Path], output: Path) -> State:
    if len(files) < 2:
        raise InputError("merge takes two or more files")
    with locked(output):
        _check_output(output, files)
        merged = _load_and_catch_up(files[0])
        positions = [merged.positions]
        for path in files[1:]:
            state = _load_and_catch_up(path)
            try:
                _absorb(merged, state)
            except (ValueError, TypeError) as error:
                raise InputError(f"cannot merge {path} into {files[0]}: {error}") from error
            positions.append(state.positions)
        merged.positions = merge_positions(positions)
        merged.scores, merged.fed = {}, 0
        save_state(merged, output)
    return merged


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
    for example in filter(None, state.held):
        try:
            state.model.learn_one(example.x, example.y, example.w, example.t)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} holds a bad event, from {example.place}: {error}") from error
    state.held.clear()
    return state
