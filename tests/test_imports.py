"""Imports run one way, and only the command talks to the terminal."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import streamdens as sd

PACKAGE = Path(__file__).parent.parent / "streamdens"
# A folder or module imports only from itself, and from those that come before it.
ORDER = """exceptions compiled events summaries neighbors smoothing storage base adaptive densities
classifiers regressors forecasters anomaly wrappers evaluation catalog inspection precompile io run
service integrations cli __main__""".split()  # noqa: SIM905


def parts():
    names = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    return sorted(name.removesuffix(".py") for name in names - {"__init__.py"})


def nodes_of(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield f"{path.relative_to(PACKAGE)}:{getattr(node, 'lineno', 0)}", node


def imported(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}".split(".") for alias in node.names]
    return [alias.name.split(".") for alias in node.names] if isinstance(node, ast.Import) else []


@pytest.mark.parametrize("part", parts())
def test_a_folder_imports_only_from_those_above_it(part):
    allowed = ORDER[: ORDER.index(part) + 1]
    wrong = [
        place
        for place, node in nodes_of(part)
        for top, name, *_ in ([*each, ""] for each in imported(node))
        # The package itself, and the estimators that it offers, are the catalog's.
        if top == "streamdens" and (name if name in ORDER else "catalog") not in allowed
    ]
    assert wrong == []


@pytest.mark.parametrize("part", ["io", "run"])
def test_the_library_neither_prints_nor_exits(part):
    wrong = [
        place
        for place, node in nodes_of(part)
        if any(top in ("typer", "rich", "click", "signal") for top, *_ in imported(node))
        or (isinstance(node, ast.Name) and node.id in ("print", "SystemExit"))
        or (isinstance(node, ast.Attribute) and node.attr in ("exit", "stdout", "stderr"))
    ]
    assert wrong == []


def test_only_a_forecaster_pays_for_importing_scipy(tmp_path):
    keyed = sd.PerKey(sd.AdaptiveForecaster(), "key")
    keyed.save(tmp_path / "saved")
    (tmp_path / "pickled").write_bytes(pickle.dumps(keyed))
    start = "import pickle, sys, streamdens as sd, streamdens.cli, streamdens.run; "
    start += "sd.Monitor(); assert 'scipy.stats' not in sys.modules; "
    for opening in (
        "sd.load(sys.argv[1] + '/saved')",
        "pickle.load(open(sys.argv[1] + '/pickled', 'rb'))",
    ):
        subprocess.run(
            [sys.executable, "-c", start + opening, tmp_path], cwd=PACKAGE.parent, check=True
        )
