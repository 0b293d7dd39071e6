"""What got a 200 survives any crash, and is learnt once."""

import http.client
import json
import os
import random
import shutil
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import streamdens
from streamdens import DensityDetector, HistogramClassifier, Monitor, PerKey
from streamdens.io import InputError
from streamdens.run import AnomalyDetection, Classification, Monitoring, Runner, background, journal
from streamdens.run.state import load_state

from ..cli.support import make_rows, taught, wait_until
from ..cli.test_monitor import ROWS as METRICS

ROWS = make_rows(100)


def classifying(state="model", **options):
    return Runner(Classification("label"), HistogramClassifier(), state=state, **options)


def crash(runner):
    """End a run without saving."""
    runner.__exit__(None, KeyboardInterrupt(), None)


@pytest.mark.parametrize("keys", [[], ["--by", "shop"]], ids=["plain", "saved in the background"])
def test_kills_under_load_lose_and_repeat_nothing(listen, keys):
    command = "classify", "--target", "label", "--model", "histogram", "--state", "model", *keys
    command += "--id", "id", "--output", "rows.jsonl", "--checkpoint-every", 50
    rng, sent = random.Random(0), [0] * 4

    def send(client, n, count):
        """Go on with the request that had no reply. Each client has a class of its own."""
        try:
            for _ in range(count):
                ids = [f"{n}/{sent[n]}/{at}" for at in range(3)]
                records = [{"id": id, "mass": n, "shop": "a", "label": f"c{n}"} for id in ids]
                assert [row["id"] for row in client.post(records, key=ids[0]).rows] == ids
                sent[n] += 1
        except (OSError, http.client.HTTPException):
            pass

    for _ in range(2):
        (process, client), goal = listen(*command), sum(sent) + 60
        with ThreadPoolExecutor(4) as pool:
            sending = pool.map(send, [client] * 4, range(4), [10**6] * 4)
            wait_until(lambda: sum(sent) >= goal, process)  # noqa: B023
            time.sleep(rng.random() / 10)
            process.kill()
            list(sending)
        process.wait()
    process, client = listen(*command)
    for n in range(4):
        send(client, n, 1)
    assert process.finish(signal.SIGTERM)[0] == 0
    model = streamdens.load("model")
    assert (model["a"] if keys else model).class_counts == {f"c{n}": 3 * sent[n] for n in range(4)}
    ids = [json.loads(line)["id"] for line in Path("rows.jsonl").read_text().splitlines()]
    assert len(ids) == len(set(ids)) == 3 * sum(sent)


def test_a_key_outlives_checkpoints_and_restarts(folder):
    with classifying() as runner:
        runner.feed_all(ROWS[:50])
        rows = runner.feed_all(ROWS[50:52], key="k")
    with classifying() as runner:
        assert runner.feed_all(ROWS[50:52], key="k") == rows
        with pytest.raises(ValueError, match="other records"):
            runner.feed_all(ROWS[52:54], key="k")
        runner.feed(ROWS[52])
        crash(runner)
    with classifying() as runner:
        assert runner.model.to_bytes() == taught(ROWS[:53]).to_bytes()


def test_only_the_latest_keys_are_kept(monkeypatch):
    monkeypatch.setattr(journal, "REPLY_BYTES", 3 * journal.LEAST_REPLY_BYTES)
    runner = classifying(state=None)
    for key in "abcd" + "bcd" + "a":
        runner.feed_all(ROWS[:1], key)
    assert runner.fed == 5


def test_a_checkpoint_empties_the_journal(folder):
    with classifying(checkpoint_every=10) as runner:
        for row in ROWS[:25]:
            runner.feed_all([row])
        crash(runner)
    kept = journal.Journal(Path("model.journal"))
    assert [entry.last for entry in kept.entries(after=0)] == [21, 22, 23, 24, 25]
    kept.close()


def test_ignored_columns_stay_out_of_the_journal(folder):
    def detecting():
        ignore = ["card", "user.name"]
        return Runner(AnomalyDetection(0.0), DensityDetector(), state="model", ignore=ignore)

    records = [row | {"Card": "SECRET", "user": {"name": "SECRET", "age": 3}} for row in ROWS]
    runner = detecting()
    assert runner.feed_all(records, key="SECRET")[-1]["Card"] == "SECRET"
    files = [path for path in Path().glob("model*") if path.suffix != ".lock"]
    assert not any(b"SECRET" in path.read_bytes() for path in files)
    assert os.name != "posix" or {path.stat().st_mode & 0o777 for path in files} == {0o600}
    crash(runner)
    with detecting() as again:
        assert again.model.to_bytes() == runner.model.to_bytes()


@pytest.mark.parametrize("is_written", [False, True])
def test_an_incident_is_written_once_and_waits_for_no_save(folder, is_written):
    def monitoring():
        return Runner(Monitoring(), Monitor(), time="at", state="model", output="rows.jsonl")

    runner = monitoring()
    rows = runner.feed_all(METRICS[:650])
    assert ([row["status"] for row in rows], load_state(Path("model")).fed) == (["open"], 0)
    crash(runner)
    if not is_written:
        Path("rows.jsonl").write_text("")
    monitoring().close()
    assert list(map(json.loads, Path("rows.jsonl").read_text().splitlines())) == rows


def test_a_journal_that_does_not_fit_is_kept_and_a_new_state_drops_it(folder):
    classifying().close()
    shutil.copy("model", "backup")
    with classifying() as runner:
        runner.feed_all(ROWS[:10])
        runner.checkpoint()
        runner.feed_all(ROWS[10:20])
        crash(runner)
    shutil.copy("backup", "model")
    for _ in range(2):
        with pytest.raises(OSError, match="does not go on from"):
            classifying()
    os.remove("model")
    with classifying() as runner:
        assert runner.model.n_events == 0


def test_a_request_that_the_journal_cannot_take_gets_503_and_is_not_saved(serve):
    client = serve(runner := classifying())
    client.post(ROWS[:10])
    runner._parts.intake._journal._database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_INSERT)
    )
    assert [client.post(ROWS[10]).status, client.get("/healthz").status] == [503, 503]
    client.stop()
    with classifying() as again:
        assert again.model.n_events == 10


@pytest.mark.skipif(not background.CAN_SAVE_IN_BACKGROUND, reason="it needs fork")
class TestBackground:
    def keyed(self):
        model = PerKey(HistogramClassifier(), "coat")
        return Runner(Classification("label"), model, state="model", checkpoint_every=10)

    def test_no_reply_waits_for_a_save(self, serve, monkeypatch):
        client, released, write = serve(self.keyed()), threading.Event(), background.write_state
        monkeypatch.setattr(background, "write_state", lambda *a: released.wait(60) and write(*a))
        for at in range(0, 50, 10):
            assert len(client.post(ROWS[at : at + 10]).rows) == 10
        assert load_state(Path("model")).fed == 0
        released.set()
        wait_until(lambda: load_state(Path("model")).fed == 50)
        assert streamdens.load("model").to_bytes() == client.runner.model.to_bytes()

    def test_a_failed_save_is_reported(self, folder):
        state = load_state_of(self.keyed())
        state.scores["unsavable"] = object()
        with pytest.raises(InputError, match="cannot save model"):
            background.BackgroundSave(state, Path("model")).wait()


def load_state_of(runner):
    runner.close()
    return load_state(Path("model"))


def test_a_merge_does_not_leave_out_what_a_killed_service_had_replied_to(cli):
    for name in "one", "two":
        (runner := classifying(name)).feed_all(ROWS)
        crash(runner)
    classifying("one").close()
    cli("merge", "one", "two", "--output", "both").assert_refused("service of two was killed")
    with classifying("two"):
        assert cli("merge", "one", "two", "--output", "both").code == 0  # it is running
    assert cli("merge", "one", "two", "--output", "both").code == 0
    assert streamdens.load("both").n_events == 2 * len(ROWS)
