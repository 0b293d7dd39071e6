"""From `--by` and `--join-labels` to the wrappers around a model."""

from dataclasses import dataclass
from typing import Annotated, Any

import streamdens
from streamdens import inspection
from streamdens.cli.models import Recipe, parse_duration, parse_literal
from streamdens.cli.options import LABELS, Answering, Reading, option
from streamdens.cli.terminal import say
from streamdens.events.spelling import label_key, name_key
from streamdens.io.errors import InputError


@dataclass(frozen=True)
class Lateness:
    """When labels come, for the commands that learn from them."""

    label_delay: Annotated[
        int, option("--label-delay", "N", LABELS, "Learn each label N events late.", min=0)
    ] = 0
    join_labels: Annotated[
        bool,
        option("--join-labels", None, LABELS, "A record without features labels an earlier --id."),
    ] = False
    wait: Annotated[
        str | None,
        option("--wait", "N|TIME", LABELS, "How long an event waits for its label: 600, or 30d."),
    ] = None
    default_label: Annotated[
        str | None, option("--default-label", "LABEL", LABELS, "For an event that waited in vain.")
    ] = None
    most_waiting: Annotated[
        int | None,
        option("--most-waiting", "N", LABELS, "How many may wait; 100,000 by default.", min=1),
    ] = None

    def wrap(self, model: Any, recipe: Recipe, reading: Reading, answering: Answering) -> Any:
        """Put `LateLabels` around a model, or hold the options against the one that is there."""
        if not self.join_labels:
            for flag, _ in self._given().values():
                raise InputError(f"{flag} needs --join-labels")
            delay = self.label_delay
            tuned_for = inspection.reading_arguments(model).get("label_delay", delay)
            if tuned_for != delay and not (answering.no_learn or "label_delay" in recipe.settings):
                say(f"the saved model is tuned for --label-delay {tuned_for}, not {delay}")
            return model
        path = reading.state
        given = self._given()
        if not (late := inspection.wrapper(model, "LateLabels")):
            try:
                return streamdens.LateLabels(model, **{name: given[name][1] for name in given})
            except ValueError as error:
                raise InputError(f"--join-labels: {error}") from error
        if late is not model:
            raise InputError(
                f"{path} joins labels within each key, which only Python can go on with"
            )
        for name, (flag, value) in given.items():
            if label_key(value) != label_key(getattr(late, name)):
                raise InputError(f"{path} was made with {flag} {getattr(late, name)}, not {value}")
        return model

    def _given(self) -> dict[str, tuple[str, Any]]:
        """Give the flag and the value of each argument of `LateLabels` that was passed."""
        wait, default = self.wait, self.default_label
        values = {
            "wait": ("--wait", wait and (parse_duration(wait) or parse_literal(wait))),
            "default": ("--default-label", default and _as_label(default)),
            "capacity": ("--most-waiting", self.most_waiting),
        }
        return {name: pair for name, pair in values.items() if pair[1] is not None}


def _as_label(text: str) -> Any:
    value = parse_literal(text)
    is_plain = isinstance(value, int | float) and label_key(value) == label_key(text)
    return value if is_plain else text


def per_key(model: Any, reading: Reading, is_new: bool) -> Any:
    """Put `PerKey` around a new model, or hold the options against a saved one."""
    by = list(dict.fromkeys(reading.by or ()))
    if is_new and not by and reading.key_limit:
        raise InputError("--key-limit needs --by")
    if is_new:
        limit = {"key_limit": reading.key_limit} if reading.key_limit else {}
        return streamdens.PerKey(model, by if len(by) > 1 else by[0], **limit) if by else model
    keyed, saved = inspection.wrapper(model, "PerKey"), inspection.key_columns(model)
    if by and set(map(name_key, by)) != set(map(name_key, saved)):
        made, asked = (" ".join(f"--by {name}" for name in names) for names in (saved, by))
        made = made or "one model for all events"
        raise InputError(f"{reading.state} was made with {made}, not with {asked}")
    if keyed and reading.key_limit not in (None, keyed.key_limit):
        raise InputError(f"{reading.state} was made with --key-limit {keyed.key_limit}")
    return model
