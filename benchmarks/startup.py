"""The time from the start of a process to its first answer, from source and from a wheel."""

from __future__ import annotations

import doctest
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import streamdens as sd
from benchmarks.models import QUESTIONS
from benchmarks.report import Tables, table
from benchmarks.settings import Settings
from benchmarks.timing import race

ROOT = Path(__file__).parent.parent
IMPORTS = ["-c", "import river, numba"]
ROWS = "".join(f"{i},{i % 2}\n" for i in range(20))


def programs() -> dict[str, list[str]]:
    """Return the arguments for Python of each program that is timed."""
    example = re.findall("```pycon\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    found = {
        "The README's example": ["-c", doctest.script_from_examples(example[0])],
        "`streamdens classify`": ["-m", "streamdens", "classify", "rows.csv", "--target", "y"],
    }
    for name, query in QUESTIONS.items():
        steps = f"m.learn_one({{'x': 1.0}}); m.{query or 'update'}({{'x': 2.0}})"
        if hasattr(cls := getattr(sd, name), "forecast"):
            steps = "m.learn_one(1.0); m.forecast(1)"
        elif cls()._supervised:
            steps = f"m.learn_one({{'x': 1.0}}, 1); m.{query or 'predict_one'}({{'x': 2.0}})"
        found[f"`{name}`"] = ["-c", f"import streamdens; m = streamdens.{name}(); {steps}"]
    return found


def python(arguments: list[str], package: Path, folder: Path, cache: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(package), "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


def from_source(arguments: list[str], folder: Path) -> list[str]:
    job = functools.partial(python, arguments, ROOT, folder, Path(tempfile.mkdtemp(dir=folder)))
    return [f"{race(job, repeats=repeats)[0]:.1f} s" for repeats in (1, 3)]


def from_wheel(arguments: list[str], folder: Path, repeats: int) -> str:
    places = folder / "site", folder, folder / "unused"
    jobs = (functools.partial(python, each, *places) for each in (IMPORTS, arguments))
    importing, answering = race(*jobs, repeats=repeats)
    if (folder / "unused").exists():
        raise SystemExit("the wheel's code does not fit this machine, or is not complete")
    return f"{answering:.1f} s ({answering / importing:.1f}×)"


def run(settings: Settings) -> Tables:
    rows, header = [], ["Program", "From source, the first time", "Afterwards"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rows.csv").write_text(f"x,y\n{ROWS}")
        if settings.wheel:
            install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "site"
            subprocess.run([sys.executable, *install, settings.wheel], check=True)
            header.append("From the wheel")
        for title, arguments in list(programs().items())[: 1 if settings.quick else None]:
            rows.append([title, *from_source(arguments, folder)])
            if settings.wheel:
                rows[-1].append(from_wheel(arguments, folder, settings.repeats))
    return {"startup": table(header, rows)}
