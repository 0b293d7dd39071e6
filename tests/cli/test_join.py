"""Labels that come by ID, one model for each key, and flags."""

import csv
import json
import random
from pathlib import Path

import pytest
from sklearn import metrics

import streamdens

from .support import as_csv, as_jsonl, kill_repeatedly, make_rows, taught

ROWS = [{"id": n} | row for n, row in enumerate(make_rows(600))]
JOIN = ["--id", "id", "--join-labels"]
HOSTS = [row | {"host": f"web-{n % 3}"} for n, row in enumerate(make_rows(300))]


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def label_of(row):
    return {"id": row["id"], "label": row["label"]}


def mixed(rows, delay, is_labelled=lambda row: True):
    """Each event, and then the label of the one `delay` before it."""
    for n, row in enumerate(rows):
        yield without(row, "label")
        if n >= delay and is_labelled(rows[n - delay]):
            yield label_of(rows[n - delay])


def by_library(records, **arguments):
    late, answers = streamdens.LateLabels(streamdens.HistogramClassifier(), **arguments), []
    for record in records:
        if "label" in record:
            late.label_one(record["id"], record["label"])
        else:
            answers.append(late.answer_one(record["id"], without(record, "id")))
    return late, answers


def read(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def as_table(records):
    return as_csv([dict.fromkeys(ROWS[0], "") | record for record in records])


@pytest.mark.parametrize("write", [as_jsonl, as_table])
def test_the_summary_scores_the_answers_that_were_given(classify, write):
    records = list(mixed(ROWS, 50))
    summary = classify(write(records), *JOIN, "--state", "state", "--output", "out.csv").summary
    late, answers = by_library(records)
    predictions = [max(answer, key=answer.get, default="") for answer in answers]
    assert [row["prediction"] for row in read("out.csv")] == predictions
    right = [guess == row["label"] for guess, row in zip(predictions, ROWS[:550], strict=False)]
    assert summary["accuracy"] == pytest.approx(sum(right) / 550)
    expected = {"events": 600, "labels": 550, "unanswered": 51} | late.counts
    assert {key: summary[key] for key in expected} == expected
    assert streamdens.load("state").model.to_bytes() == late.model.to_bytes()


@pytest.mark.parametrize("write", [as_jsonl, as_table])
@pytest.mark.parametrize("options", [[], ["--id", "id"]])
def test_a_label_without_features_is_refused_without_the_option(classify, write, options):
    records = list(mixed(ROWS[:20], 5))
    ignoring = options or ["--ignore", "id"]
    classify(write(records), *ignoring).assert_refused("--join-labels")


def test_a_gap_in_the_only_feature_is_no_label(classify):
    assert classify("x,label\n1,a\n,b\n").summary["events"] == 2


def test_labels_from_a_second_file_in_any_order_and_spelling(classify):
    events, states = [without(row, "label") for row in ROWS], []
    for order in ROWS, sorted(ROWS, key=lambda row: row["label"], reverse=True):
        Path("state").unlink(missing_ok=True)
        first = classify(as_jsonl(events), *JOIN, "--state", "state")
        assert (first.summary["waiting"], first.err) == (600, "")
        second = classify(as_csv(list(map(label_of, order))), *JOIN, "--state", "state")
        assert (second.summary["learnt"], second.summary["events"], second.err) == (600, 0, "")
        states.append(streamdens.load("state").model.to_bytes())
    assert states[0] == states[1] == taught(without(row, "id") for row in ROWS).to_bytes()


@pytest.mark.parametrize("wait", [["--wait", 60], ["--wait", "1m", "--time", "at"]])
def test_events_that_wait_in_vain_get_the_default(classify, wait):
    rows = [row | {"at": row["id"]} for row in ROWS] if "--time" in wait else ROWS
    records = list(mixed(rows, 30, lambda row: row["label"] == "dog"))
    options = *JOIN, *wait, "--default-label", "cat", "--positive", "dog", "--state", "state"
    summary = classify(as_jsonl(records), *options).summary
    cats = sum(row["label"] == "cat" for row in ROWS[:539])
    assert (summary["expired"], summary["unmatched"]) == (cats, 0)
    assert streamdens.load("state").model.class_counts["cat"] == cats
    assert summary["average_precision"] > 0.6


def test_repeated_and_unknown_labels_are_counted(classify):
    event = without(ROWS[0], "label")
    records = [event, event, label_of(ROWS[0]), label_of(ROWS[0]), label_of(ROWS[1]), ROWS[2]]
    summary = classify(as_jsonl(records), *JOIN).summary
    expected = {"events": 3, "repeated": 1, "learnt": 2, "unmatched": 2, "waiting": 0}
    assert {key: summary[key] for key in expected} == expected


def test_killed_runs_add_up_to_an_unbroken_one(cli, start, folder):
    rng = random.Random(0)
    rows = [{"id": n, "host": n % 7} | row for n, row in enumerate(make_rows(6000))]
    records = sorted(enumerate(mixed(rows, 5)), key=lambda pair: pair[0] + rng.randrange(40))
    Path("events.jsonl").write_text(as_jsonl(record for _, record in records))
    command = ["classify", "events.jsonl", "--target", "label", *JOIN, "--by", "host"]
    command += ["--wait", 15, "--default-label", "cat", "--positive", "dog", "--flag-share", 0.1]
    assert cli(*command, "--state", "unbroken", "--output", "unbroken.csv").code == 0
    command += ["--state", "state", "--resume", "--checkpoint-every", 197, "--output", "out.csv"]
    saved = kill_repeatedly(start, command, folder / "state", [1, 1500])
    assert saved[-1] < 5900, "the kills came too late to show anything"
    assert cli(*command).code == 0
    assert Path("state").read_bytes() == Path("unbroken").read_bytes()
    answers = dict.fromkeys(Path("out.csv").read_text().splitlines())
    assert list(answers) == Path("unbroken.csv").read_text().splitlines()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--join-labels"], "--id"),
        (["--wait", 5], "--wait needs --join-labels"),
        ([*JOIN, "--label-delay", 5], "leave out --label-delay"),
        ([*JOIN, "--wait", "soon"], "wait must be"),
        ([*JOIN, "--wait", "2h"], "--time"),
        ([*JOIN, "--time", "when"], "no column 'when'"),
        (["--flag-share", 0.1], "--positive"),
        (["--positive", "dog", "--flag-share", 2], "between 0 and 1"),
        (["--positive", "dog", "--flag-share", 0.1, "--threshold", 0.5], "not both"),
        (["--by", "host"], "no column 'host'"),
    ],
)
def test_options_that_make_no_sense(classify, options, words):
    classify(as_csv(ROWS[:5]), *options).assert_refused(words)


def test_options_must_agree_with_the_state(classify):
    taught(without(row, "id") for row in ROWS).save("state")
    text = as_csv([row | {"host": "a"} for row in ROWS[:5]])
    options = *JOIN, "--ignore", "host", "--state", "state", "--from-start"
    assert classify(text, *options, "--wait", 9).summary["unanswered"] == 0
    assert classify(text, *options).code == 0
    classify(text, *options, "--wait", 8).assert_refused("--wait 9, not 8")
    classify(text, *options, "--by", "host").assert_refused("one model for all events")
    assert streamdens.load("state").n_events == 610


def test_a_state_goes_on_joining_without_the_option(classify):
    records = list(mixed(ROWS, 30))
    classify(as_jsonl(records), *JOIN, "--state", "whole")
    classify(as_jsonl(records[:10]), *JOIN, "--state", "state")
    for count in 20, len(records):
        assert classify(as_jsonl(records[:count]), "--state", "state").code == 0
    assert streamdens.load("state").to_bytes() == streamdens.load("whole").to_bytes()
    assert classify(as_csv([without(ROWS[0], "id")]), "--state", "state").code == 0
    assert streamdens.load("state").n_events == 571


def test_each_key_has_a_model_of_its_own(classify, cli):
    assert classify(as_csv(HOSTS[:100]), "--by", "host", "--state", "state").summary["keys"] == 3
    assert classify(as_jsonl(HOSTS[100:]), "--state", "state").code == 0
    for host, model in streamdens.load("state").items():
        own = [without(row, "host") for row in HOSTS if row["host"] == host]
        assert model.to_bytes() == taught(own).to_bytes()
    assert cli("merge", "state", "state", "--output", "both").code == 0
    summary = cli("info", "both", "--json").summary
    assert (summary["by"], summary["keys"], sum(summary["classes"].values())) == ("host", 3, 600)
    classify(as_csv([HOSTS[0] | {"host": ""}]), "--by", "host").assert_refused("'host'", "missing")


def test_a_key_that_is_new_on_every_event(classify):
    summary = classify(as_csv(ROWS[:50]), "--by", "id", "--key-limit", 8).summary
    assert (summary["keys"], summary["dropped"], summary["unanswered"]) == (8, 8, 50)


def test_a_key_is_the_same_in_a_table_and_in_json(classify):
    rows = [row | {"host": 7} for row in HOSTS[:5]]
    classify(as_csv(rows), "--by", "host", "--state", "state")
    assert classify(as_jsonl(rows), "--state", "state").summary["keys"] == 1


def test_densities_and_detectors_by_key(cli):
    rng = random.Random(0)
    rows = [
        {"host": h, "ms": rng.gauss(m, 1)} for _ in range(300) for h, m in [("a", 9), ("b", 90)]
    ]
    Path("events.csv").write_text(as_csv([*rows, {"host": "a", "ms": 90}]))
    density = "density", "events.csv", "--column", "ms", "--by", "host"
    quantiles = cli(*density, "--json").summary["quantiles"]
    assert [quantiles[host]["0.5"] for host in "ab"] == pytest.approx([9, 90], abs=0.3)
    assert "  b " in cli(*density).out
    assert cli("detect", "events.csv", "--by", "host").out.splitlines()[-1].startswith("a,90,")


@pytest.mark.parametrize("rule", [[], ["--threshold", 0.9], ["--flag-share", 0.3]])
def test_the_metrics_of_a_positive_class(classify, rule):
    options = "--id", "id", "--positive", "dog", *rule, "--output", "out.csv"
    summary, truth = classify(as_csv(ROWS), *options).summary, [r["label"] == "dog" for r in ROWS]
    risks, flags = zip(
        *((float(r["positive"]), int(r["flag"])) for r in read("out.csv")), strict=True
    )
    expected = {
        "average_precision": metrics.average_precision_score(truth, risks),
        "roc_auc": metrics.roc_auc_score(truth, risks),
        "precision": metrics.precision_score(truth, flags),
        "recall": metrics.recall_score(truth, flags),
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected, abs=2e-3)
    if "--flag-share" not in rule:
        assert list(flags) == [risk > (rule or [0.5])[-1] for risk in risks]


def test_a_positive_class_in_another_spelling_or_never_met(classify):
    rows = [row | {"label": row["label"] == "dog"} for row in ROWS]
    result = classify(as_jsonl(rows), "--id", "id", "--positive", "TRUE", "--output", "out.jsonl")
    last = json.loads(Path("out.jsonl").read_text().splitlines()[-1])
    assert (last["positive"], result.err) == (last["probabilities"]["true"], "")
    assert last["flag"] is (last["positive"] > 0.5)
    result = classify(as_csv(ROWS), "--positive", "Dog")
    assert "none of the classes" in result.err
    assert result.summary["average_precision"] is None


def test_the_baselines_wait_as_the_model_does_and_go_on_after_a_restart(classify):
    rows = [{"x": n % 2, "label": "b" if n % 10 == 9 else "a"} for n in range(200)]
    options = "--label-delay", 20, "--state", "state", "--resume"
    first = classify(as_csv(rows[:100]), *options).summary
    assert (first["unanswered"], first["majority_accuracy"]) == (21, 0.71)
    second = classify(as_csv(rows), *options).summary
    assert (second["unanswered"], second["majority_accuracy"]) == (0, 0.9)
    assert second["no_change_accuracy"] == 0.8
