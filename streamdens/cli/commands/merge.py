"""`streamdens merge`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument

from streamdens import inspection
from streamdens.cli.options import option
from streamdens.cli.state import Checkpoint, load_state, locked, save_state
from streamdens.cli.terminal import say
from streamdens.io.errors import InputError


def merge(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Two or more saved models.")],
    output: Annotated[Path, option("--output", "FILE", None, "Where to save the merged model.")],
) -> None:
    """Merge saved models into one model of all their events."""
    if len(files) < 2:
        raise InputError("merge takes two or more files")
    with locked(output):
        merged = _load_and_catch_up(files[0])
        readers = Counter(merged.positions.keys())
        for path in files[1:]:
            state = _load_and_catch_up(path)
            try:
                _respell(state, merged)
                merged.model.merge(state.model)
            except (ValueError, TypeError) as error:
                raise InputError(f"cannot merge {path} into {files[0]}: {error}") from error
            merged.kinds = state.kinds | merged.kinds
            merged.labels += [y for y in state.labels if y not in merged.labels]
            merged.positions |= state.positions
            readers.update(state.positions.keys())
        # No one position stands for a source that several of the models were reading.
        merged.positions = {key: at for key, at in merged.positions.items() if readers[key] == 1}
        merged.scores = {}
        save_state(merged, output)
    say(f"merged {len(files)} models, of {merged.model.n_events:,} events in all, into {output}")


def _respell(state: Checkpoint, like: Checkpoint) -> None:
    """Give classes and features the spellings that they would have got in one run."""
    feature = inspection.feature_speller(
        inspection.is_nominal(like.model), inspection.is_nominal(state.model)
    )
    label = inspection.label_speller(like.labels)
    state.labels = list(map(label, state.labels))
    state.kinds = {feature(name): kind for name, kind in state.kinds.items()}
    inspection.respell(state.model, feature, label)


def _load_and_catch_up(path: Path) -> Checkpoint:
    """Learn the labels that `--label-delay` held, since no later event will release them."""
    state = load_state(path)
    for example in filter(None, state.held):
        try:
            state.model.learn_one(example.x, example.y, example.w, example.t)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} holds a bad event, from {example.place}: {error}") from error
    state.held.clear()
    return state
