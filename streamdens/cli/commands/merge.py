"""`streamdens merge`."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from streamdens.cli.errors import UserError
from streamdens.cli.options import option
from streamdens.cli.reading.cells import name_key
from streamdens.cli.reading.labels import LabelSpellings
from streamdens.cli.state import Checkpoint, load_state, locked, save_state
from streamdens.cli.terminal import say


def merge(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Two or more saved models.")],
    output: Annotated[Path, option("--output", "FILE", None, "Where to save the merged model.")],
) -> None:
    """Merge saved models into one model of all their events."""
    if len(files) < 2:
        raise UserError("merge takes two or more files")
    with locked(output):
        merged = _load_and_catch_up(files[0])
        readers = Counter(merged.positions.keys())
        for path in files[1:]:
            state = _load_and_catch_up(path)
            try:
                _respell(state, merged)
                merged.model.merge(state.model)
            except (ValueError, TypeError) as error:
                raise UserError(f"cannot merge {path} into {files[0]}: {error}") from error
            merged.kinds = state.kinds | merged.kinds
            merged.labels += [y for y in state.labels if y not in merged.labels]
            merged.positions |= state.positions
            readers.update(state.positions.keys())
        # No one position stands for a source that several of the models were reading.
        merged.positions = {key: at for key, at in merged.positions.items() if readers[key] == 1}
        save_state(merged, output)
    say(f"merged {len(files)} models, of {merged.model._events:,} events in all, into {output}")


def _respell(state: Checkpoint, like: Checkpoint) -> None:
    """Give classes and features the spellings that they would have got in one run."""
    classes = LabelSpellings(like.labels, limit=0)
    usual, own = like.model._features.names, state.model._features.names
    by_key = {name_key(name): name for name in usual if name not in own}

    def spell(feature: Any) -> Any:
        return feature if feature in usual else by_key.get(name_key(feature), feature)

    state.labels = list(map(classes.spelling_of, state.labels))
    state.kinds = {spell(name): kind for name, kind in state.kinds.items()}
    for model in filter(None, [state.model, getattr(state.model, "density", None)]):
        snapshot = model._snapshot()
        snapshot.features = _respelt(snapshot.features, spell)
        snapshot.labels = _respelt(snapshot.labels, classes.spelling_of)
        model._restore(snapshot)


def _respelt(names: list[Any], spell: Callable[[Any], Any]) -> list[Any]:
    """Names that a model tells apart must stay apart."""
    new = list(map(spell, names))
    return new if len(set(new)) == len(names) else names


def _load_and_catch_up(path: Path) -> Checkpoint:
    """Learn the labels that `--label-delay` held, since no later event will release them."""
    state = load_state(path)
    for lesson in filter(None, state.held):
        try:
            state.model.learn_one(lesson.x, lesson.y, lesson.w, lesson.t)
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} holds a bad event, from {lesson.place}: {error}") from error
    state.held.clear()
    return state
