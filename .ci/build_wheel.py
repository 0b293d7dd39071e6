"""Build a wheel that carries machine code for the baseline processor, into the given folder."""

from __future__ import annotations

import email
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMPILE = ("-m", "streamdens", "compile")
# A package compiles for the baseline once it has a folder of carried code.
MAKE_FOLDER = """
from numba.core.registry import cpu_target
from streamdens.compiled import targets
targets.carried_folder().mkdir(parents=True)
if targets.chosen(cpu_target.target_context.codegen()) != targets.baseline():
    raise SystemExit(f"this processor cannot run code for {targets.baseline().cpu}")
"""


def python(*arguments: str | Path, **options: object) -> None:
    subprocess.run([sys.executable, *arguments], check=True, **options)


def add_machine_code(tree: Path, cache: Path, command: Sequence[str]) -> None:
    """Compile the very files that are shipped, with none of the builder's settings."""
    settings = "NUMBA_", "STREAMDENS_", "PYTHONOPTIMIZE"
    usual = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    environment = usual | {"PYTHONPATH": str(tree), "NUMBA_CACHE_DIR": str(cache)}
    for step in ("-c", MAKE_FOLDER), command:
        python(*step, cwd=tree, env=environment)
    (folder,) = (tree / "streamdens/compiled/carried").iterdir()
    shutil.copytree(cache / "streamdens", folder, dirs_exist_ok=True)
    for bytecode in list(tree.rglob("__pycache__")):
        shutil.rmtree(bytecode)


def tag_like_numba(tree: Path) -> None:
    """The code needs the Python and the system that Numba's own wheel does, and nothing more."""
    numba = email.message_from_string(importlib.metadata.distribution("numba").read_text("WHEEL"))
    (path,) = tree.glob("*.dist-info/WHEEL")
    ours = email.message_from_bytes(path.read_bytes())
    ours.replace_header("Root-Is-Purelib", "false")
    del ours["Tag"]
    for tag in numba.get_all("Tag"):
        ours["Tag"] = tag
    path.write_bytes(ours.as_bytes())


def build(destination: Path, command: Sequence[str] = COMPILE) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        python("-m", "build", "--wheel", "--no-isolation", "--outdir", work, ROOT)
        python("-m", "wheel", "unpack", "--dest", work / "unpacked", *work.glob("*.whl"))
        (tree,) = (work / "unpacked").iterdir()
        add_machine_code(tree, work / "cache", command)
        tag_like_numba(tree)
        python("-m", "wheel", "pack", "--dest-dir", destination, tree)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
