"""What each format holds, as the files in `schemas/` list it."""

from __future__ import annotations

import functools
import re
import tomllib
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from streamdens.events.values import show
from streamdens.storage.snapshot import Snapshot

FORMAT_VERSION = 3

_DTYPES = {"bool": np.bool_, "int": np.int64, "float": np.float64, "weight": np.float64}
_DTYPES |= {"byte": np.uint8, "single": np.float32}


class NewerFile(ValueError):
    """A file that a later release may have written."""


class Schema(NamedTuple):
    """What one format holds of one estimator."""

    since: int  # the format that introduced the estimator
    arguments: list[str]
    arrays: dict[str, str]  # by key, a type such as "int" or "float[features, slots]"
    optional: list[str]  # the arrays that it may lack
    values: list[str]
    constants: dict[str, Any]


@functools.cache
def schemas(version: int) -> dict[str, Schema]:
    """Return the schema of every estimator in a format."""
    tables: dict[str, dict[str, Any]] = {"estimators": {}, "groups": {}, "constants": {}}
    for file in resources.files(__package__).joinpath("schemas", str(version)).iterdir():
        if file.name.endswith(".toml"):
            for name, table in tomllib.loads(file.read_text("utf-8")).items():
                tables[name] |= table

    def gather(kind: str, groups: list[str]) -> dict[str, Any]:
        return {key: item for group in groups for key, item in tables[kind].get(group, {}).items()}

    return {
        name: Schema(
            entry["since"],
            entry["arguments"],
            gather("groups", entry["groups"]),
            entry.get("optional", []),
            entry.get("values", []),
            gather("constants", entry["groups"]),
        )
        for name, entry in tables["estimators"].items()
    }


@functools.cache
def parsed(written: str) -> list[str]:
    """Return a type's kind, and then its dimensions."""
    return re.findall(r"\w+", written)


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise NewerFile(
            f"the model was saved in the newer format {version}, and this streamdens reads up to "
            f"format {FORMAT_VERSION}: upgrade streamdens"
        )
    if version < 1:
        raise ValueError(f"the saved model is damaged: there is no format {version}")


def check(snapshot: Snapshot, version: int) -> None:
    """Raise unless a snapshot has the keys and types of its format. Its model checks the rest."""
    schema = schemas(version).get(snapshot.estimator)
    if schema is None:
        raise NewerFile(
            f"unknown estimator {show(snapshot.estimator)}: the file is newer or damaged"
        )
    for found, listed in (
        (snapshot.arguments, schema.arguments),
        (snapshot.values, schema.values),
        ([*snapshot.arrays, *schema.optional], schema.arrays),
    ):
        if odd := set(found) ^ set(listed):
            raise ValueError(f"{show(min(odd))} is missing, or is no part of format {version}")
    for key, array in snapshot.arrays.items():
        kind, *dims = parsed(schema.arrays[key])
        if array.dtype != _DTYPES[kind] or array.ndim != len(dims):
            raise ValueError(f"{key} is not of the type {schema.arrays[key]}")
