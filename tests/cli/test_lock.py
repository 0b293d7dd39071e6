"""The state file's lock and its way to the disk. These tests need nothing that is POSIX's alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from streamdens.io.errors import InputError
from streamdens.run.lock import locked

HOLD = """
from pathlib import Path
from streamdens.run.lock import locked
with locked(Path("model")):
    print("held", flush=True)
    input()
"""

# macOS, as far as the code can tell: only this call empties the drive's own cache.
LIKE_MACOS = """
import fcntl, os, stat
fcntl.F_FULLFSYNC = 51
fcntl.fcntl = lambda file, call: print(stat.S_ISDIR(os.fstat(file).st_mode), call, os.listdir())
from streamdens.storage.container import write_atomically
write_atomically("model", b"data")
"""


def test_a_lock_is_kept_until_its_holder_is_killed(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], text=True, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        for _ in range(2):
            with pytest.raises(InputError, match="in use by another run"), locked(Path("model")):
                pass
        holder.kill()
    with locked(Path("model")):
        assert os.listdir() == ["model.lock"]
    assert os.listdir() == []


def test_a_missing_folder_is_named(folder):
    with pytest.raises(InputError, match="cannot write nowhere"), locked(Path("nowhere/model")):
        pass
    assert os.listdir() == []


@pytest.mark.skipif(os.name != "posix", reason="Windows has no fcntl")
def test_a_save_syncs_the_file_and_then_its_folder_in_full(folder):
    output = subprocess.check_output([sys.executable, "-c", LIKE_MACOS], text=True)
    draft, renamed = output.splitlines()
    assert draft.startswith("False 51 ['.model.")
    assert renamed == "True 51 ['model']"
