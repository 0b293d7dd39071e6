"""Several streams in one run."""

import signal

import streamdens

from ..servers import END, OPTIONS, STOP, answered, answered_across_kills, numbered
from ..support import events_saved, kill_repeatedly


def by_number(row):
    return f"{row['n'] + 1}-0"


def test_killed_runs_read_each_entry_of_two_streams_once_in_time_order(server, start, folder):
    rows = numbered(range(12_000))
    server.add([row for row in rows if row["n"] % 10], "pets", by_number)
    server.add(rows[::10], "labels", by_number)
    numbers = answered_across_kills(start, f"{server.url}&stream=labels", len(rows))
    assert events_saved(folder / "model") == len(rows)
    assert list(dict.fromkeys(numbers)) == list(range(len(rows)))


def test_a_second_stream_can_be_added_and_may_be_quiet(server, cli, start, folder):
    *_, stop = server.add([*numbered(range(5)), {"data": STOP}])
    cli("classify", server.url, *OPTIONS).assert_refused(END)
    server.client.xdel("pets", stop)
    server.add(numbered(range(5, 300)))
    process = start("classify", f"{server.url}&stream=labels", *OPTIONS)
    process.wait_for_events(folder / "model", 300)
    *_, stop = server.add([*numbered([300]), {"data": STOP}], "labels")
    assert process.wait() == 1
    assert f"stream labels, entry {stop}" in process.messages()
    assert answered() == list(range(301))


def test_a_comma_parts_keys(server, cli):
    server.add(numbered([0, 2]), "pets", by_number)
    server.add(numbered([1]), "labels", by_number)
    server.add([{"data": STOP}], "labels")
    cli("classify", f"{server.url},labels", *OPTIONS).assert_refused("so reading 'pets' and", END)
    assert answered() == [0, 1, 2]


def test_a_key_with_a_comma_is_one_stream(server, cli, start, folder):
    process = start("classify", f"{server.url},labels", *OPTIONS)
    process.wait_for_message("waiting for")
    server.add(numbered([0, 1]), "pets,labels")
    server.add(numbered([7]), "pets")
    process.wait_for_events(folder / "model", 2)
    process.finish(signal.SIGTERM)
    server.client.delete("pets,labels")
    start("classify", f"{server.url},labels", *OPTIONS).wait_for_message("no longer exists")
    assert answered() == [0, 1]


def test_killed_runs_join_each_label_to_its_event_once(server, start, folder):
    rows = numbered(range(8000))
    server.add(({"n": row["n"], "mass": row["n"] % 7} for row in rows), "pets", by_number)
    labels = [{"n": row["n"], "label": "ab"[row["n"] % 2]} for row in rows]
    server.add(labels, "labels", lambda row: f"{row['n'] + 300}-0")
    command = ["classify", f"{server.url}&stream=labels", "--target", "label", "--id", "n"]
    command += ["--join-labels", "--model", "histogram", "--state", "model"]
    saved = kill_repeatedly(
        start, [*command, "--checkpoint-every", 97], folder / "model", [1, 2000]
    )
    assert saved[-1] < len(rows), "the kills came too late to show anything"
    start(*command).wait_for_events(folder / "model", len(rows))
    late = streamdens.load("model")
    assert late.counts == {"waiting": 0, "learnt": len(rows), "expired": 0, "unmatched": 0}
    assert late.model.class_counts == {"a": 4000, "b": 4000}
