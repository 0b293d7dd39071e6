import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from streamdens.cli.app import app

from .support import Process


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def summary(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def assert_refused(self, *words):
        assert self.code == 1, (self.out, self.err)
        for word in words:
            assert word in self.err


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in an empty folder, with the package still importable by other processes."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder, capfd):
    """Run the command in this process, where any exception that escapes fails the test."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            app([str(each) for each in arguments], prog_name="streamdens")
        return Result(ending.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def classify(cli):
    """Classify some text or bytes with a histogram, and sum up as JSON."""

    def run(content, *options, name="events.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        usual = {"--target": "label", "--model": "histogram"}
        unset = [each for flag in usual if flag not in options for each in (flag, usual[flag])]
        return cli("classify", name, "--json", *unset, *options)

    return run


@pytest.fixture
def start(folder):
    """Start the command as a process, and make sure that it does not outlive the test."""
    started = []

    def run(*arguments):
        started.append(Process(arguments, folder / f"messages-{len(started)}.txt"))
        return started[-1]

    yield run
    for process in started:
        with suppress(BrokenPipeError), process:
            process.kill()
        assert "Traceback" not in process.messages(), process.messages()
