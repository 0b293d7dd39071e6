"""The model of a run: a new one, or the one in its state file."""

from pathlib import Path
from typing import Any

from streamdens import inspection
from streamdens.io.errors import InputError, log
from streamdens.run.foreign import Foreign, adapted
from streamdens.run.job import Job
from streamdens.run.state import State, load_state


def find_state(path: Path | None, model: Any, job: Job) -> tuple[State, bool]:
    """Load the state or start one, and tell whether it is new. `model` is as for a `Runner`."""
    is_function = callable(model) and not hasattr(model, "learn_one")
    given = None if is_function else adapted(model)
    if isinstance(given, Foreign) and not job.takes_any_model:
        raise InputError(f"{type(job).__name__} needs a model of streamdens")
    if not (path and path.exists()):
        return State(model(None) if is_function else given), True
    state = load_state(path, isinstance(given, Foreign))
    if is_function:
        state.model = model(state.model)
    else:
        _compare(state.model, given, path)
    return state, False


def unwrapped(model: Any) -> Any:
    return model.inner if isinstance(model, Foreign) else model


def _compare(saved: Any, given: Any, path: Path) -> None:
    kinds = [type(unwrapped(inspection.innermost(each))).__name__ for each in (saved, given)]
    if kinds[0] != kinds[1]:
        raise InputError(f"{path} holds {kinds[0]}, but this run was given {kinds[1]}")
    if repr(unwrapped(saved)) != repr(unwrapped(given)):
        log.warning(f"the model in {path} has other arguments than the one given, and keeps them")
