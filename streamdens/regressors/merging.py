"""How two regressors' tuned parameters become one set."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.state import State


def move_towards(state: State, other: State, share: float) -> None:
    """Move every saved field, and those of the parts, `share` of the way to another's."""
    for mine, theirs in zip(state.walk(), other.walk(), strict=True):
        for field in mine.fields.values():
            if field.role == "saved":
                value = getattr(mine, field.name)
                moved = value + share * (getattr(theirs, field.name) - value)
                setattr(mine, field.name, np.clip(moved, field.low, field.high))
