"""Signs that the events do not fit the model, which would otherwise pass in silence."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streamdens import inspection
from streamdens.cli.job import Setting
from streamdens.cli.terminal import say
from streamdens.exceptions import StreamdensWarning
from streamdens.io.errors import InputError, excerpt
from streamdens.io.reading.columns import ColumnMap


def check_columns(setting: Setting) -> None:
    """Hold the columns against the features of a saved model."""
    model, target, header = setting.state.model, setting.columns.target, setting.source.header
    if setting.learning and target in inspection.is_nominal(model):
        raise InputError(f"the saved model has {target!r} as a feature, so it cannot be --target")
    is_whole_table = header and setting.columns.only is None
    if header and setting.columns.joins:
        columns = ColumnMap(header, setting.columns, ())
        is_whole_table = bool(columns.features)  # or else it is a table of labels
        for name in (
            (*setting.columns.ignore, setting.columns.time) if is_whole_table else (target,)
        ):
            if name is not None and columns.find(name) is None:
                raise InputError(
                    f"there is no column {name!r}; the header has {excerpt(header, 400)}"
                )
    if is_whole_table and (absent := inspection.absent_features(model, header or ())):
        say(f"the model's features {excerpt(absent)} are not among the columns")


@contextmanager
def warnings_as_messages(place: Callable[[], str] | None = None) -> Iterator[None]:
    """Say the library's warnings as the command's own, with the place of the event in hand."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        say(f"{place()}: {message}" if place else str(message))

    with warnings.catch_warnings(action="always", category=StreamdensWarning):
        warnings.showwarning = show
        yield
