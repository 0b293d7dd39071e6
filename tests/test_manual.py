"""The examples and the manual's snippets run, and the manual lists what is public."""

import doctest
import json
import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import streamdens
from streamdens.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


def test_no_snippet_escapes_being_run():
    assert [page.name for page in PAGES if "```python" in page.read_text("utf-8")] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_examples_draw_their_pictures(script, tmp_path, monkeypatch):
    picture = tmp_path / "picture.png"
    monkeypatch.setattr(sys, "argv", [script.name, str(picture)])
    plt.switch_backend("agg")
    runpy.run_path(str(script))
    plt.close("all")
    assert plt.imread(picture).shape == plt.imread(ROOT / f"docs/images/{script.stem}.png").shape


def test_the_api_page_has_every_public_name():
    lines = (ROOT / "docs/api.md").read_text("utf-8").splitlines()
    assert {f"::: streamdens.{name}" for name in streamdens.__all__} <= set(lines)


def test_the_command_of_the_worked_example(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/late-labels.md"
    doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    (line,) = re.findall(r"^\$ streamdens (.*)", page.read_text("utf-8"), re.MULTILINE)
    capfd.readouterr()
    with pytest.raises(SystemExit):
        app([*line.split(), "--json"])
    summary = json.loads(capfd.readouterr().out)
    assert 0.94 < summary["majority_accuracy"] < 0.96
    assert min(summary[key] for key in ("average_precision", "precision", "recall")) > 0.5
    assert 350 < (tmp_path / "queue.csv").read_text().count(",1\n") < 450
