"""How the models of all keys are backed up, saved and merged as one."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Any, Self

from streamdens.base.transactions import Steps
from streamdens.events.features import Features
from streamdens.events.values import show
from streamdens.exceptions import DroppedKeyWarning, KeyLimitWarning
from streamdens.storage import Snapshot, Stack
from streamdens.wrappers.dormant import Dormant, DormantModels, as_they_are
from streamdens.wrappers.keyed import Keyed
from streamdens.wrappers.roster import Roster


class KeyedState(Keyed):
    """The models are saved as a stack, which the roster's keys must cover."""

    def _backup(self) -> Steps:
        return self._backup_of(self._models)

    def _backup_of(self, keys: Iterable[Hashable]) -> Steps:
        """Back up the dict, the roster, and the models of some keys."""
        models, roster = self._models.copy(), self._roster.copy()
        steps = [
            *super()._backup(),
            lambda: vars(self).update(_models=models.copy(), _roster=roster.copy()),
        ]
        for key in filter(models.__contains__, keys):
            steps += models[key]._backup_from_outside()
        return steps

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        models = as_they_are(self._models)
        snapshot.values = {
            "models": Stack({key: model._take_snapshot() for key, model in models.items()}),
            "dropped": list(self._dropped),
            "roster": self._roster.export(self._models),
        }
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        models, (keys, events) = snapshot.values["models"], snapshot.values["dropped"]
        self._dropped = int(keys), int(events)
        self._roster = Roster(self._roster.limit).restore(snapshot.values["roster"])
        if len(listed := self._roster.activity) > self.key_limit or models.keys() - listed:
            raise ValueError("it has more keys than key_limit, or than its roster lists")
        for key, own in models.items():
            if own.estimator != self.model._public_class().__name__:
                raise ValueError(f"the model of key {show(key)} is of another class")
        if getattr(models, "digest", None):
            self._models = self._dormant(models)
        else:
            self._models = OrderedDict((key, self._new_model(own)) for key, own in models.items())

    def _digest(self) -> list[Any]:
        """Return what a `Stack` of the models needs as its `digest`."""
        features = self._known_features()
        return [[each.n_events for each in self._entries()], features.names, features.nominal]

    def _dormant(self, stack: Stack) -> DormantModels:
        counts, names, nominal = stack.digest
        features, models = Features(limit=2**62), DormantModels()
        features.admit(dict(zip(names, nominal, strict=True)))
        models.make = self._new_model
        for (key, own), count in zip(stack.items(), counts, strict=True):
            models[key] = Dormant(own, int(count), features)
        return models

    def _merge_copy(self, other: Self) -> None:
        super()._merge_copy(other)
        self._report_drops()

    def _absorb(self, other: Self) -> None:
        """Merge key by key. A key that only one side has keeps its model exactly."""
        models, self._roster = OrderedDict(), self._roster.merged(other._roster)
        for key in self._roster.activity:
            mine, theirs = self._models.get(key), other._models.get(key)
            if theirs is not None and mine is not None:
                mine._merge_copy(theirs)
            elif theirs is not None:
                mine = self._new_model(theirs._take_snapshot())
            if mine is not None:
                models[key] = mine
        self._models = models
        self._dropped = self._dropped[0] + other._dropped[0], self._dropped[1] + other._dropped[1]
        if other._roster.skipped:
            message = f"{other._roster.skipped:,} events were skipped, as their keys found no room"
            self._warn_once(KeyLimitWarning, f"{message}: raise key_limit")
        for key in list(self._roster.activity)[: -self._roster.limit]:
            self._warn_at_limit(DroppedKeyWarning, key)
            self._drop(key)
