"""Entries that are deleted before they are read are counted, and no others."""

import random
from contextlib import closing
from pathlib import Path

import pytest

from streamdens.catalog import load_with_notes, save_with_notes
from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.redis import RedisSource

from ..servers import END, OPTIONS, STOP, answered, numbered
from .reading import read, reported


def test_trimming_ahead_of_a_connected_run_is_counted(server, source, caplog):
    server.add(numbered(range(5000)))
    assert read(source, 500) == list(range(500))
    server.client.xtrim("pets", maxlen=500, approximate=False)
    assert read(source, 1) == [4500]
    assert "lost 4,000 entries" in caplog.text


@pytest.mark.parametrize("kept", [0, 5])
def test_trimming_what_was_read_is_no_loss(server, source, caplog, kept):
    server.add(numbered(range(10)))
    read(source)
    server.add(numbered(range(10, 10 + kept)))
    server.client.xtrim("pets", maxlen=kept, approximate=False)
    with closing(RedisSource(parse_address(server.url, None))) as later:
        later.resume(source.positions())
        assert read(later) == list(range(10, 10 + kept))
    assert caplog.text == ""


@pytest.mark.parametrize("seed", range(8))
def test_every_entry_is_read_or_reported(server, source, caplog, seed):
    rng, ids, numbers = random.Random(seed), [], []
    read(source)
    for _ in range(60):
        match rng.choice(["add", "add", "read", "read", "trim", "delete", "restart"]):
            case "add":
                ids += server.add(numbered(range(len(ids), len(ids) + rng.choice([1, 30, 250]))))
            case "read":
                numbers += read(source, rng.choice([1, 70, 100, None]))
            case "trim":
                server.client.xtrim("pets", maxlen=rng.choice([0, 20, 200]), approximate=False)
            case "delete" if ids:
                server.client.xdel("pets", *rng.choices(ids[-300:], k=5))
            case "restart":
                positions = source.positions()
                source.close()
                source = RedisSource(parse_address(server.url, None))
                source.resume(positions)
                numbers += read(source, 1)
    numbers += read(source)
    source.close()
    messages = caplog.text
    assert numbers == sorted(set(numbers))
    assert reported(messages) == len(ids) - len(numbers)
    assert "made again" not in messages


def test_a_stream_made_again_is_noticed_and_read(server, source, caplog):
    server.add(numbered(range(10)), entry_id=lambda row: f"{row['n'] + 1}-0")
    read(source)
    server.client.delete("pets")
    server.add(numbered(range(10, 15)))
    assert read(source) == list(range(10, 15))
    assert "deleted and made again" in caplog.text


def test_a_stream_that_ends_before_the_position_is_mentioned(server, source, caplog):
    server.add(numbered(range(10)))
    read(source)
    server.client.delete("pets")
    server.client.xadd("pets", {"n": 10}, "1-0")
    assert read(source) == []
    assert "only later entries will be read" in caplog.text


@pytest.mark.parametrize("has_count", [True, False])
def test_a_loss_between_runs_is_reported(server, cli, has_count):
    stop = {"data": STOP}
    server.add([*numbered(range(5)), stop, *numbered(range(6, 10)), stop])
    assert "lost" not in cli("classify", server.url, *OPTIONS).err
    if not has_count:
        model, notes = load_with_notes("model")
        old = {name: notes[name] for name in ("positions", "kinds", "labels", "held")}
        save_with_notes(model, "model", old | {"version": 1})
    server.client.xtrim("pets", maxlen=3, approximate=False)
    words = "lost 3 entries" if has_count else "events may have been lost"
    cli("classify", server.url, *OPTIONS).assert_refused(words, END)
    assert answered() == [0, 1, 2, 3, 4, 8, 9]
    assert load_with_notes(Path("model"))[1]["entry_counts"] == {"redis:2/pets": 10}
