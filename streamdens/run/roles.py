"""The columns' roles in a run: those that it is given, and those that its state remembers."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from streamdens import inspection
from streamdens.io.errors import InputError, excerpt, log
from streamdens.io.options import ReadingOptions
from streamdens.io.reading.cells import option_key
from streamdens.io.reading.columns import ColumnMap, Columns
from streamdens.io.reading.kinds import TIME
from streamdens.run.job import Context, Job
from streamdens.run.state import State

_ROLES = ("target", "time", "weight", "id", "time_zone")
# A run that only answers needs no other roles. It scores the target if the source has one.
_FOR_ANSWERS = ("target", "time", "time_zone")


def assign_roles(
    job: Job, options: ReadingOptions, state: State, path: Path | None, learning: bool
) -> tuple[Columns, ReadingOptions]:
    """Fill in the roles that were not given, refuse a contradiction, and remember the result."""
    given: dict[str, Any] = {role: getattr(options, role, None) for role in _ROLES}
    given["target"] = job.columns.target
    arguments = inspection.reading_arguments(state.model)
    saved = dict(state.roles)
    if zone := arguments.get("time_zone"):
        if options.time_zone not in (None, zone):
            raise InputError(f"the model has time_zone={zone}, not --time-zone {options.time_zone}")
        saved["time_zone"] = zone
    if state.model.n_events:
        _refuse_contradictions(given, saved, state, path, learning)
    roles: dict[str, Any] = {
        role: saved.get(role) if name is None and (learning or role in _FOR_ANSWERS) else name
        for role, name in given.items()
    }
    taken = {option_key(name) for name in roles.values() if name}
    left_out = [name for name in saved.get("ignore", ()) if option_key(name) not in taken]
    ignore = list(dict.fromkeys([*left_out, *options.ignore]))
    if learning:
        state.roles = roles | {"ignore": ignore}
        _check_learnable(job, roles, arguments)
    spared = ("weight", "id") if learning else ("target", "time")
    unasked = [roles[role] for role in spared if given[role] is None]
    is_joined = inspection.wrapper(state.model, "LateLabels") is state.model
    columns = replace(
        job.columns,
        joins=job.columns.joins or bool(is_joined and job.may_join and learning and roles["id"]),
        **{role: roles[role] for role in ("target", "time", "weight", "id")},
        ignore=ignore,
        keys=inspection.key_columns(state.model),
        time_feature=arguments.get("time_feature"),
        infinity_is_gap=not job.needs_target,
        optional={*left_out, *unasked} - {*options.ignore},
    )
    return columns, replace(options, time_zone=roles["time_zone"])


def _refuse_contradictions(
    given: dict[str, Any], saved: dict[str, Any], state: State, path: Path | None, learning: bool
) -> None:
    features = {option_key(str(name)) for name in inspection.is_nominal(state.model)}
    for role in _ROLES if learning else ("time_zone",):
        name, before, flag = given[role], saved.get(role), f"--{role.replace('_', '-')}"
        if name is None or (before is not None and option_key(name) == option_key(before)):
            continue
        if role == "target" and option_key(name) in features:
            raise InputError(f"the saved model has {name!r} as a feature, so it cannot be {flag}")
        if before is not None:
            raise InputError(
                f"{path} was made with {flag} {before}, not {name}; "
                f"leave out {flag}, or start a new state file"
            )
        is_feature = role == "time" and option_key(name) in features
        if state.roles and (is_feature or role == "time_zone"):
            why = f", and has learnt {name!r} as a feature" if is_feature else ""
            raise InputError(
                f"{path} was made without {flag}{why}; leave it out, or start a new state file"
            )


def _check_learnable(job: Job, roles: dict[str, Any], arguments: dict[str, Any]) -> None:
    if job.needs_target and roles["target"] is None:
        what = "number" if job.columns.is_numeric else "label"
        raise InputError(f"pass --target COLUMN, to name the column that holds the {what}")
    has_time = roles["time"] or "time_feature" in arguments
    for name in "half_life", "span":
        if isinstance(arguments.get(name), timedelta) and not has_time:
            raise InputError(f"a {name} that is a duration needs the events' times: pass --time")


def check_header(context: Context) -> None:
    """Hold a table's columns against the roles, and against the features of a saved model."""
    header, columns = context.source.header, context.columns
    _refuse_former_time(context)
    is_whole_table = header and columns.only is None
    if header and columns.joins:
        found = ColumnMap(header, columns, ())
        is_whole_table = bool(found.features)  # or else it is a table of labels
        for name in (*columns.ignore, columns.time) if is_whole_table else (columns.target,):
            if name is not None and name not in columns.optional and found.find(name) is None:
                raise InputError(
                    f"there is no column {name!r}; the header has {excerpt(header, 400)}"
                )
    if is_whole_table and (absent := inspection.absent_features(context.state.model, header or ())):
        log.warning(f"the model's features {excerpt(absent)} are not among the columns")


def _refuse_former_time(context: Context) -> None:
    """A column of dates that a model has not learnt was its time, or was ignored."""
    state = context.state
    if state.lacks_roles and state.model.n_events and context.learning and not context.columns.time:
        features = inspection.is_nominal(state.model)
        for name in state.kinds:
            if state.kinds[name] == TIME and name not in features:
                raise InputError(
                    f"the saved model has not learnt the dates in {name!r} as a feature; pass "
                    f"--time {name} or --ignore {name}, which the state will then remember"
                )
