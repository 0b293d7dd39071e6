"""A server that restarts from a snapshot, and so forgets its latest entries."""

from contextlib import closing

import pytest

from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.redis import RedisSource

from ..servers import numbered
from .reading import read, reported


def by_number(row):
    return f"{row['n'] + 1}-0"


def add(server, numbers):
    server.add(numbered(numbers), entry_id=by_number)


def restart(server):
    server.stop()
    server.start()


@pytest.fixture
def ahead(server, source):
    """A source that has read 20 entries more than the snapshot of 500 holds."""
    add(server, range(500))
    server.client.save()
    add(server, range(500, 520))
    assert len(read(source)) == 520
    return source


@pytest.mark.parametrize("is_seen_short", [False, True])
@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize("count", [5, 250])
def test_a_rollback_is_measured_and_is_no_loss(
    server, ahead, caplog, is_seen_short, is_resumed, count
):
    restart(server)
    with closing(RedisSource(parse_address(server.url, None))) as later:
        later.resume(ahead.positions())
        source = later if is_resumed else ahead
        if is_seen_short:
            assert read(source) == []
        add(server, range(1000, 1000 + count))
        assert read(source) == list(range(1000, 1000 + count))
        source.close()
    assert caplog.text.count("rolled back") == 1
    assert "rolled back by 20 entries that had been read" in caplog.text
    assert "made again" not in caplog.text
    assert reported(caplog.text) == 0
    assert source.positions()["redis:2/pets"].entries == 500 + count


@pytest.mark.parametrize("is_seen_short", [False, True])
def test_a_capped_stream_is_not_taken_for_lost(server, ahead, caplog, is_seen_short):
    restart(server)
    if is_seen_short:
        read(ahead)
    add(server, range(1000, 1010))
    server.client.xtrim("pets", maxlen=7, approximate=False)
    assert read(ahead) == list(range(1003, 1010))
    assert "rolled back" in caplog.text
    assert reported(caplog.text) == (3 if is_seen_short else 0)
    assert is_seen_short or "any entries that it has trimmed since went unread" in caplog.text


def test_entries_that_come_back_are_not_read_twice(server, ahead, caplog):
    restart(server)
    read(ahead)
    add(server, range(500, 525))
    assert read(ahead) == list(range(520, 525))
    assert "got back 20 entries with IDs up to 520-0" in caplog.text
    assert reported(caplog.text) == 0


def test_a_rollback_of_unread_entries_is_reported(server, source, caplog):
    add(server, range(500))
    server.client.save()
    add(server, range(500, 520))
    assert len(read(source, 200)) == 200
    restart(server)
    assert read(source) == list(range(200, 500))
    assert "at least 20 entries went unread" in caplog.text


def test_a_stream_that_was_seen_to_go_has_its_losses_counted(server, ahead, caplog):
    server.client.delete("pets")
    read(ahead)
    add(server, range(1000, 1010))
    server.client.xtrim("pets", maxlen=7, approximate=False)
    assert read(ahead) == list(range(1003, 1010))
    assert "deleted and made again" in caplog.text
    assert reported(caplog.text) == 3
