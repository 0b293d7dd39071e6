"""The regressor, from format 2 to format 3."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.storage.snapshot import Snapshot

_Arrays = dict[str, NDArray[Any]]
_FARTHEST = 100 * 1e290  # stands for no bound
_END_OF_LAGS = 12  # in a snapshot of the past parameters


def migrate(snapshot: Snapshot) -> None:
    """Keep all that was learnt. What is new starts neutral, and the next refresh measures it."""
    if snapshot.estimator != "AdaptiveRegressor":
        return
    arrays, is_used = snapshot.arrays, bool(snapshot.labels)
    zeros = {
        "examples.offsets": arrays["examples.targets"].shape,
        "calibration.log_stretch": (1 * is_used,),
        "leads.sums": (5 * is_used, 4),
        **dict.fromkeys(["span.extremes", "span.extremes_born"], (32 * is_used,)),
        **dict.fromkeys(["regimes.after", "regimes.starts", "regimes.offsets"], (8 * is_used,)),
        **dict.fromkeys(["span.deviation", "balance.bias", "leads.log_stretch", "leads.lean"], ()),
    }
    arrays |= {key: np.zeros(shape) for key, shape in zeros.items()}
    arrays |= {
        "span.median": np.asarray((arrays["span.low"] + arrays["span.high"]) / 2),
        "span.heaviness": np.ones(()),
        "regimes.run": np.zeros((), np.int64),
        "leads.is_dependent": np.zeros((), bool),
    }
    _make_support(arrays)
    if is_used:
        _extend_parameters(arrays)


def _make_support(arrays: _Arrays) -> None:
    """A floor or a ceiling was a value that many targets had, so it becomes an atom."""
    floor, ceiling = arrays.pop("span.floor").item(), arrays.pop("span.ceiling").item()
    targets = arrays["examples.targets"][: arrays["store.size"]].clip(floor, ceiling)
    for key in "examples.bases", "examples.means":  # format 2 read them within the bounds
        arrays[key] = arrays[key].clip(floor, ceiling)
    low, high = (targets.min(), targets.max()) if len(targets) else (0.0, 0.0)
    atoms = sorted({floor, ceiling} & {low, high})
    others = targets[~np.isin(targets, atoms)]
    others = others.clip(arrays["span.low"], arrays["span.high"])
    rows = [(atom, _half_gap(targets, atom), np.mean(targets == atom)) for atom in atoms]
    if atoms and len(others):
        radius = np.abs(others - others.mean()).mean()
        rows.append((others.mean(), radius, len(others) / len(targets)))
    marginal = np.zeros((min(max(arrays["clock.events"].item(), 0), 48), 3))
    marginal[: len(rows)] = np.reshape(rows, (-1, 3))
    arrays |= {
        "support.floor": np.asarray(low if low in atoms else 0.0 if low >= 0 else -_FARTHEST),
        "support.ceiling": np.asarray(high if high in atoms else 0.0 if high <= 0 else _FARTHEST),
        "support.lowest": np.asarray(low),
        "support.highest": np.asarray(high),
        "support.marginal": marginal,
        "support.atoms": np.asarray(len(atoms), np.int64),
        "support.rows": np.asarray(len(rows), np.int64),
    }


def _half_gap(targets: NDArray[Any], atom: float) -> float:
    gaps = np.abs(targets[targets != atom] - atom)
    return float(gaps.min()) / 2 if len(gaps) else 0.0


def _extend_parameters(arrays: _Arrays) -> None:
    for name, start in ("shares", 1 / 3), ("log_bandwidths", -1.0), ("squares", 1.0):
        arrays[f"mixture.{name}"] = np.append(arrays[f"mixture.{name}"], start)
    for name in "shifts", "moments", "products":
        arrays[f"series.{name}"] = np.pad(arrays[f"series.{name}"], (0, 1))
    if (past := arrays["past.snapshots"]).size:  # the new lag's share, and the stretch
        arrays["past.snapshots"] = np.insert(past, [_END_OF_LAGS, past.shape[1]], 0.0, axis=1)
