"""Made-up streams, and the command as a process of its own."""

import csv
import io
import json
import random
import subprocess
import sys
import time

import streamdens
from streamdens.run.state import load_state

COMMAND = [sys.executable, "-m", "streamdens"]
# Generous, since a first run may have to compile.
PATIENCE = 120


def make_rows(count, seed=0):
    """Two overlapping classes, with two numbers and a category."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        is_dog = rng.random() < 0.5
        rows.append(
            {
                "mass": round(rng.gauss(2 * is_dog, 1), 3),
                "length": round(rng.gauss(1500 - 300 * is_dog, 200), 1),
                "coat": rng.choice(["short", "long", "café"][is_dog:]),
                "label": "dog" if is_dog else "cat",
            }
        )
    return rows


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def split(row):
    return {name: value for name, value in row.items() if name != "label"}, row["label"]


def taught(rows, model=None):
    """What a plain Python loop makes of the rows."""
    model = streamdens.HistogramClassifier() if model is None else model
    for row in rows:
        model.learn_one(*split(row))
    return model


def saved_bytes(path):
    return streamdens.load(path).to_bytes()


def events_saved(path):
    return load_state(path).model.n_events if path.exists() else 0


def wait_until(condition, process=None):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process is None or process.poll() is None, process.messages()
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Process(subprocess.Popen):
    """The command, with pipes for its input and output, and its messages in a file."""

    def __init__(self, arguments, log):
        self.log = log
        with log.open("wb") as errors:
            super().__init__(
                [*COMMAND, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
            )

    def messages(self):
        return self.log.read_text()

    def send(self, text):
        self.stdin.write(text)
        self.stdin.flush()

    def wait_for_message(self, words):
        wait_until(lambda: words in self.messages(), self)

    def wait_for_events(self, state, count):
        wait_until(lambda: events_saved(state) >= count, self)

    def finish(self, signal=None):
        """Send a signal or else end the input, and give the exit code and the output."""
        if signal:
            self.send_signal(signal)
            self.wait(PATIENCE)
        output, _ = self.communicate(timeout=PATIENCE)
        return self.returncode, output


def kill_repeatedly(start, arguments, state, milestones):
    """Start the command and kill it past each milestone. Give the events saved at each death."""
    saved = []
    for milestone in milestones:
        process = start(*arguments)
        process.wait_for_events(state, max(milestone, events_saved(state) + 1))
        process.kill()
        process.wait()
        saved.append(events_saved(state))
    return saved
