"""A wheel, and an install from a git URL, hold all that the command needs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    shutil.copytree(ROOT / "streamdens", folder / "streamdens", ignore=lambda *_: ["__pycache__"])
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Test"]:
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_outside_the_checkout(package, tmp_path):
    site = tmp_path / "site"
    source = package(tmp_path / "source")
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, source)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    where = run(sys.executable, "-c", "import streamdens; print(streamdens.__file__)", **outside)
    assert Path(where.strip()).is_relative_to(site)
    assert (site / "streamdens/py.typed").exists()
    results = json.loads(run(site / "bin/streamdens", "demo", "--json", **outside))
    assert results["adaptive"]["accuracy"] > 0.9
