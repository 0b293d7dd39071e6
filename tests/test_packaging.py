"""A wheel, and an install from a git URL, hold all that the command needs."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging import tags, utils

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


def test_make_wheel_carries_what_was_compiled(tmp_path):
    """One small function stands in for `streamdens compile`."""
    script = (
        "import numpy as np; from streamdens.compiled.arithmetic import least\n"
        "print(least(np.array([3.0, -2.0])), len(least.dispatcher.stats.cache_misses))"
    )
    runpy.run_path(ROOT / ".ci/build_wheel.py")["build"](tmp_path, ["-c", script])
    (built,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    own = utils.parse_wheel_filename(built.name)[-1]
    assert own & set(tags.sys_tags())
    assert all(tag.abi != "none" and tag.platform != "any" for tag in own)

    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", site, built)
    usual = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    fresh = usual | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run(sys.executable, "-c", script, cwd=tmp_path, env=fresh) == "-2.0 0\n"
