"""Events over HTTP give what a file gives, and a request is taken whole or not at all."""

import json
import math
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from river import base

from streamdens import (
    BinnedParzenDensity,
    DensityDetector,
    HistogramClassifier,
    LateLabels,
    Monitor,
    PerKey,
)
from streamdens.run import AnomalyDetection, Classification, DensityEstimation, Monitoring, Runner

from ..cli.support import as_jsonl, make_rows, saved_bytes, split, taught, wait_until
from ..test_manual import commands_of
from .support import JSON

ROWS = make_rows(300)


def classifying(model=None, **options):
    return Runner(Classification("label"), model or HistogramClassifier(), **options)


def late_records():
    """Events, of which two in three get their labels five events later."""
    records = []
    for n, row in enumerate(ROWS[:150]):
        records.append({"id": n, **split(row)[0]})
        records += [{"id": n - 5, "label": ROWS[n - 5]["label"]}] * (n >= 5 and n % 3 > 0)
    return records


def test_the_command_gives_the_answers_and_the_model_of_a_file(cli, listen):
    Path("records.jsonl").write_text(as_jsonl(records := late_records()))
    job = "classify", "--target", "label", "--id", "id", "--join-labels", "--json"
    job += "--positive", "dog", "--flag-share", "0.3"
    expected = cli(*job, "records.jsonl", "--state", "file", "--output", "file.jsonl").summary
    process, client = listen(*job, "--state", "http", "--output", "http.jsonl")
    rows = []
    for at in range(0, len(records), 4):
        rows += client.post(records[at]).rows
        assert len(client.post({"mass": 1.0, "new": at}, "/predict").rows) == 1
        rows += client.post(records[at + 1 : at + 4]).rows
    summary = client.get("/summary").json
    code, printed = process.finish(signal.SIGTERM)
    assert code == 0
    assert as_jsonl(rows) == Path("file.jsonl").read_text() == Path("http.jsonl").read_text()
    assert saved_bytes("http") == saved_bytes("file")
    for figures in summary, json.loads(printed):
        assert figures | {"events_per_second": 0} == expected | {"events_per_second": 0}
    assert sorted(map(str, Path().glob("http*"))) == ["http", "http.jsonl"]


def test_long_lists_go_as_blocks_with_the_same_result(serve):
    rows, singly = make_rows(2600), classifying()
    client, blocks = serve(runner := classifying()), []
    handle_block = runner._job.handle_block
    runner._job.handle_block = lambda events: blocks.append(1) or handle_block(events)
    answers = [row for at in range(0, 2600, 100) for row in client.post(rows[at : at + 100]).rows]
    assert client.post([*ROWS[:99], ROWS[0] | {"mass": math.inf}]).status == 422
    assert answers == [answer for row in rows for answer in singly.feed(row)]
    assert (runner.model.to_bytes(), runner.fed) == (singly.model.to_bytes(), 2600)
    assert len(blocks) >= 6


NEW = {"mass": 1.0, "size": 3, "label": "bird", "id": 1000, "host": "new", "at": 1e9 + 1000}
MODELS = {
    "plain": lambda: (Classification("label"), HistogramClassifier(class_limit=3)),
    "delayed": lambda: (Classification("label", label_delay=5), HistogramClassifier(class_limit=3)),
    "joined": lambda: (
        Classification("label", join_labels=True),
        LateLabels(HistogramClassifier(class_limit=3), wait=timedelta(hours=1)),
    ),
    "keyed": lambda: (Classification("label"), PerKey(HistogramClassifier(), "host")),
    "detect": lambda: (AnomalyDetection(), DensityDetector()),
    "monitor": lambda: (Monitoring(), PerKey(Monitor(), "host")),
    "density": lambda: (DensityEstimation("mass"), PerKey(BinnedParzenDensity(), "host")),
}
FAULTS = [
    *((name, {"mass": "heavy"}) for name in MODELS),
    *((name, {"size": "a text, where the record before had a number"}) for name in [*MODELS][:-1]),
    *((name, {"mass": math.inf}) for name in [*MODELS][:4]),
    *((name, {"label": "a fourth class"}) for name in [*MODELS][:3]),
    *((name, {"host": None}) for name in ["keyed", "monitor", "density"]),
    ("joined", {"id": None}),
    ("joined", {"at": None}),
]


@pytest.mark.parametrize(("name", "fault"), FAULTS, ids=str)
def test_nothing_of_a_list_with_a_bad_record_is_learnt(name, fault):
    runner, twin = (Runner(*MODELS[name](), id="id", time="at") for _ in range(2))
    good = [row | {"id": n, "host": "a", "at": 1e9 + n} for n, row in enumerate(ROWS[:30])]
    assert runner.feed_all(good) == [row for record in good for row in twin.feed(record)]
    with pytest.raises(ValueError, match=r"^record 2: "):
        runner.feed_all([NEW, NEW | {"id": 1001} | fault])
    if not {"size", "label"} & fault.keys():
        with pytest.raises(ValueError, match=r"^(?!record)"):
            runner.feed_all([NEW | fault])
    other = NEW | {"size": "now a text", "label": "fish"}
    assert runner.feed_all([other]) == twin.feed(other)
    assert (runner.model.to_bytes(), runner.fed) == (twin.model.to_bytes(), 31)


def test_a_record_that_only_learning_refuses_is_left_out_with_a_message(caplog):
    class Choosy(base.Classifier):
        _multiclass = True

        def learn_one(self, x, y):
            if x["mass"] < 0:
                raise ValueError("too light")

        def predict_proba_one(self, x):
            return {}

    runner = classifying(Choosy())
    assert len(runner.feed_all([{"mass": mass, "label": "a"} for mass in (1, -1, 2)])) == 2
    assert (runner.summary()["rejected"], runner.events) == (1, 2)
    assert "record 2: too light" in caplog.text


def test_rejects_sets_bad_records_aside_as_for_any_source(serve):
    client = serve(classifying(rejects="bad.jsonl"))
    assert len(client.post([ROWS[0], {"mass": "heavy"}, ROWS[1]]).rows) == 2
    assert json.loads(Path("bad.jsonl").read_text())["where"] == "record 2"


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[{},", b"[1]", b"7", b"\xff", b"[" * 5000, b'{"mass": ["\\ud800"]}']
)
@pytest.mark.parametrize("path", ["/events", "/predict"])
def test_a_body_that_holds_no_records_gets_422(serve, body, path):
    client = serve(classifying())
    reply = client.send("POST", path, body, JSON)
    assert (reply.status, list(reply.json)) == (422, ["error"])
    assert len(client.post([ROWS[0] | {"length": math.nan}]).rows) == 1


def test_any_row_can_be_sent_back(serve):
    client = serve(classifying(id="id"))
    rows = client.post([{"id": id, "mass": 1, "label": True} for id in (1, math.nan)]).rows
    assert rows[1] == {
        "id": None,
        "prediction": True,
        "probability": 1,
        "probabilities": {"true": 1},
    }


def test_a_query_that_breaks_does_not_stop_the_service(serve, monkeypatch):
    client = serve(runner := classifying())
    monkeypatch.setattr(runner, "answer", lambda _: 1 / 0)
    assert [client.post(ROWS[0], path).status for path in ("/predict", "/events")] == [500, 200]


def test_predict_answers_as_an_event_would_and_changes_nothing(serve):
    client = serve(runner := classifying())
    client.post(ROWS[:100])
    predicted = client.post([ROWS[100], NEW], "/predict").rows
    assert runner.model.to_bytes() == taught(ROWS[:100]).to_bytes()
    assert client.get("/summary").json["events"] == 100
    assert predicted[:1] == client.post(ROWS[100]).rows
    assert client.post(NEW | {"size": "a text"}).status == 200


def test_each_of_many_clients_gets_its_own_reply_beside_a_slow_one(serve):
    client = serve(classifying(id="id", state="model"))

    def talk(n):
        for at in range(10 * n, 10 * n + 10):
            assert client.post({"id": at, "mass": [], "label": "cat"}).status == 422
            assert [row["id"] for row in client.post(ROWS[at] | {"id": at}).rows] == [at]

    body = json.dumps(ROWS[0]).encode()
    with client.begin(f"Content-Length: {len(body)}") as slow:
        slow.sendall(body[:5])
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(talk, range(16)))
        slow.sendall(body[5:])
        assert b" 200 " in slow.recv(1000)
    assert client.runner.model.n_events == 161


def test_metrics_are_prometheus_text_without_the_keys(serve):
    client = serve(classifying(PerKey(HistogramClassifier(), "coat"), state="model"))
    client.post(ROWS[:50])
    client.post({"mass": []})
    text = client.get("/metrics").text
    families = list(text_string_to_metric_families(text))
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert values["streamdens_events_total",] == 50
    assert values["streamdens_keys",] == 3
    assert values["streamdens_replies_total", "422"] == 1
    assert values["streamdens_accuracy",] == client.get("/summary").json["accuracy"]
    assert all(each.name.startswith("streamdens_") for each in families)
    assert "short" not in text


def test_with_a_source_only_the_get_routes_are_offered(listen):
    process, client = listen("classify", "-", "--target", "label", "--model", "histogram")
    process.send(as_jsonl(ROWS[:20]))
    wait_until(lambda: client.get("/summary").json["events"] == 20, process)
    assert [client.get(path).status for path in ("/", "/healthz", "/metrics")] == [200] * 3
    assert [client.post(ROWS[0], path).status for path in ("/events", "/predict")] == [404] * 2
    assert process.finish()[0] == 0


def test_the_commands_of_the_manual(listen):
    page = Path(__file__).parents[2] / "docs/service.md"
    text, (command, *_) = page.read_text("utf-8"), commands_of(page)
    _, client = listen(*[word for word in command if word not in ("--listen", "8000")])
    posts = re.findall(r"^\$ post localhost:8000(\S+) -d '(.*)'", text, re.MULTILINE)
    *_, [row] = [client.send("POST", path, body, JSON).rows for path, body in posts]
    assert (row["id"], row["prediction"]) == (3, "yes")
