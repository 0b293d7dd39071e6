"""The manual's examples run, it lists what is public, and its build is strict."""

import doctest
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer

import streamdens
from benchmarks.dask_scaling import Rates, estimate
from streamdens.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    """The arguments of each `streamdens` command in a page's console blocks."""
    text = page.read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"^\$ (?:.*\| )?streamdens (.*)", text, re.MULTILINE)
    return [shlex.split(line) for line in lines]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


def test_no_snippet_escapes_being_run():
    """The one that needs a broker is run by tests/cli/test_programs.py."""
    found = [
        page.name for page in PAGES for _ in re.findall(r"```py(?!con)", page.read_text("utf-8"))
    ]
    assert found == ["programs.md"]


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
    (arguments,) = commands_of(page)
    capfd.readouterr()
    with pytest.raises(SystemExit):
        app([*arguments, "--json"])
    summary = json.loads(capfd.readouterr().out)
    assert 0.94 < summary["majority_accuracy"] < 0.96
    assert min(summary[key] for key in ("average_precision", "precision", "recall")) > 0.5
    assert 350 < (tmp_path / "queue.csv").read_text().count(",1\n") < 450


@pytest.mark.parametrize("page", [p for p in PAGES if commands_of(p)], ids=lambda p: p.name)
def test_commands_have_valid_options(page):
    commands = typer.main.get_command(app).commands
    for name, *arguments in commands_of(page):
        commands[name].make_context(name, arguments)  # raises on a usage error


def test_every_page_can_be_reached():
    """The builder does not report a page that the navigation leaves out."""
    home, *sections = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = {name for section in sections for names in section.values() for name in names}
    assert {home, *listed} == {page.name for page in ROOT.glob("docs/*.md")}
    assert listed == set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text("utf-8")))


def test_the_changelog_begins_with_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    versions = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert versions[0] == project["version"]


def test_the_estimate_for_many_workers():
    """17 partitions on 4 workers: 5 rounds of learning, then 5, 2 and 1 merges in 4 rounds."""
    rates = Rates(reading=100, learning=10, row_bytes=8, model_bytes=1000, merge=1, task=0.5)
    assert estimate(rates, rows=1700, partitions=17, workers=4) == (5, 50, 4 * 4, 25 * 0.5)


def build_with(addition, folder):
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "zensical.toml", folder)
    with (folder / "docs/index.md").open("a", encoding="utf-8") as page:
        page.write(f"\n{addition}\n")
    command = [sys.executable, "-m", "zensical", "build"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_the_api_page_shows_signatures(tmp_path):
    result = build_with("", tmp_path)
    assert result.returncode == 0, result.stderr
    text = re.sub(r"<[^>]*>|\s", "", (tmp_path / "site/api.html").read_text("utf-8"))
    assert re.search(r"AdaptiveClassifier\(\*,seed=0,[^)]*capacity=2000", text)
    assert set(re.findall(r"cell_limit\((.*?)\)", text)) == {"int,default:50000"}


@pytest.mark.parametrize(
    "fault",
    [
        "[link](nowhere.md)",
        "[anchor](keys.md#nowhere)",
        "[name](api.md#streamdens.nowhere)",
        "![picture](images/nowhere.png)",
        "::: streamdens.nowhere",
    ],
)
def test_the_build_is_strict(fault, tmp_path):
    result = build_with(fault, tmp_path)
    assert result.returncode != 0
    assert "nowhere" in re.sub(r"\x1b\[[\d;]*m", "", result.stdout + result.stderr)
