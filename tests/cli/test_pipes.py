"""The command as one stage of a live pipeline."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from .support import (
    COMMAND,
    PATIENCE,
    as_csv,
    as_jsonl,
    events_saved,
    make_rows,
    saved_bytes,
    taught,
)

ROWS = make_rows(20)
CLASSIFY = ["classify", "-", "--target", "label", "--model", "histogram"]


def next_line(process):
    watchdog = threading.Timer(PATIENCE, process.kill)
    watchdog.start()
    try:
        return process.stdout.readline()
    finally:
        watchdog.cancel()


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_each_answer_comes_before_the_next_event(start, write):
    lines = write([{"key": n} | row for n, row in enumerate(ROWS)]).splitlines(keepends=True)
    process = start(*CLASSIFY, "--id", "key", "--output", "-", "--output-format", "jsonl")
    process.send("".join(lines[: -len(ROWS)]))
    for n, line in enumerate(lines[-len(ROWS) :]):
        process.send(line)
        assert int(json.loads(next_line(process))["key"]) == n
    assert process.finish() == (0, "")


def test_idle_pipe_is_saved_and_a_signal_leaves_half_a_line_unread(start, folder):
    process = start(*CLASSIFY, "--state", "model", "--json")
    process.send(as_csv(ROWS) + "1.5,1400,long,do")
    process.wait_for_events(folder / "model", len(ROWS))
    code, output = process.finish(signal.SIGTERM)
    assert (code, json.loads(output)["events"]) == (0, len(ROWS))
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_a_pipe_that_is_never_idle_is_saved_all_the_same(start, folder):
    process = start(*CLASSIFY, "--state", "model")
    process.send(as_jsonl(ROWS[:1]))
    process.wait_for_events(folder / "model", 1)
    for row in make_rows(200):
        process.send(as_jsonl([row]))
        time.sleep(0.05)
        if events_saved(folder / "model") > 1:
            return
    pytest.fail("ten seconds of events were not saved")


def test_closed_pipe_ends_quietly_and_keeps_the_state(start):
    process = start(*CLASSIFY, "--output", "-", "--state", "model")
    process.stdout.close()
    process.send(as_csv(ROWS))
    assert process.wait(PATIENCE) == 141
    assert process.messages() == ""
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_text_at_the_top_of_piped_numbers_is_not_silent(start):
    process = start(*CLASSIFY)
    process.send("x,label\nunknown,a\n1.5,b\n")
    assert process.finish()[0] == 1
    assert "line 3: column 'x': '1.5' is a number, but the column began" in process.messages()


def test_endless_line_is_refused_without_waiting_for_its_end(start):
    process = start(*CLASSIFY)
    process.send("x,label\n")
    with suppress(BrokenPipeError):
        process.send("9" * (2**20 + 2**15))
    assert process.wait(PATIENCE) == 1
    assert "line 2: it is longer than the limit of 1 MiB" in process.messages()


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_terminal_shows_progress(folder):
    Path("events.csv").write_text(as_csv(make_rows(2000)), "utf-8")
    assert " events, accuracy " in on_a_terminal("classify", "events.csv", *CLASSIFY[2:])


def test_answers_cannot_command_a_terminal(folder):
    Path("events.csv").write_text("x,label\n1,\x1b]0;a\x07\n1,b\n")
    shown = on_a_terminal("classify", "events.csv", *CLASSIFY[2:], "--output", "-")
    assert "\\x1b]0;a\\x07,1.0" in shown
    assert "\x07" not in shown


def test_help_loads_neither_numba_nor_river(folder):
    command = [sys.executable, "-X", "importtime", "-m", "streamdens", "classify", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "river", "numpy"}
    assert "label-delay" in result.stdout.replace("\x1b", "")
