import csv
import json
from pathlib import Path

import numpy as np
import pytest

import streamdens

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split, taught

ROWS = [row | {"label": round(row["length"] / 7 + 9 * row["mass"], 2)} for row in make_rows(200)]
TARGETS = np.array([row["label"] for row in ROWS])


@pytest.fixture
def regress(cli):
    def run(text, *options, name="events.csv"):
        Path(name).write_text(text, "utf-8")
        return cli("regress", name, "--target", "label", "--json", *options)

    return run


@pytest.mark.parametrize("delay", [0, 7])
def test_answers_and_scores_are_those_of_a_plain_loop(regress, delay):
    model, answers = streamdens.AdaptiveRegressor(label_delay=delay), []
    for n, row in enumerate(ROWS):
        answer = model.predict_proba_one(split(row)[0])
        answers.append((answer.mean if answer else np.nan, *answer.interval(0.8)))
        if n >= delay:
            model.learn_one(*split(ROWS[n - delay]))
    options = "--label-delay", delay, "--coverage", 0.8, "--state", "model", "--output", "out.csv"
    summary = regress(as_csv(ROWS), *options).summary
    means, low, high = answers = np.where(np.isfinite(answers), answers, np.nan).T
    header, *lines = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["prediction", "low", "high"]
    np.testing.assert_array_equal([[float(c or "nan") for c in line] for line in lines], answers.T)
    errors, steps = (TARGETS - means)[delay + 1 :], TARGETS[delay + 1 :] - TARGETS[: -delay - 1]
    expected = {
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": np.abs(errors).mean(),
        "coverage": np.mean(((low <= TARGETS) & (high >= TARGETS))[np.isfinite(high - low)]),
        "interval_width": np.nanmean(high - low),
        "no_change_rmse": np.sqrt(np.mean(steps**2)),
        "no_change_mae": np.abs(steps).mean(),
        "unanswered": delay + 1,
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert saved_bytes("model") == model.to_bytes()


def test_targets_are_read_as_numbers_are_written(regress):
    rows = [row | {"label": str(row["label"]).replace(".", ",")} for row in ROWS[:60]]
    rows = [{"coat": row["coat"], "label": row["label"]} for row in rows]
    odd = [{"coat": "long", "label": cell} for cell in ("", "NA", "-999", "heavy", "inf")]
    options = "--decimal", ",", "--missing", "-999", "--state", "model", "--rejects", "bad.jsonl"
    assert regress(as_csv(rows + odd, delimiter=";"), *options).summary["unlabelled"] == 3
    clean = [{"coat": row["coat"], "label": row["label"]} for row in ROWS[:60]]
    assert saved_bytes("model") == taught(clean, streamdens.AdaptiveRegressor()).to_bytes()
    heavy, infinite = Path("bad.jsonl").read_text().splitlines()
    assert "'heavy' is not a finite number" in heavy
    assert "'inf' is not a finite number" in infinite


def test_labels_are_joined_across_runs_with_a_model_for_each_key(regress, cli):
    asked = [{"id": n, **split(row)[0]} for n, row in enumerate(ROWS)]
    labels = [{"id": n, "label": row["label"]} for n, row in enumerate(ROWS)]
    stream = [*asked[:5], *(each for pair in zip(asked[5:], labels, strict=False) for each in pair)]
    options = "--join-labels", "--id", "id", "--by", "coat", "--state", "model"
    first = regress(as_jsonl(stream), *options, "--output", "out.jsonl", name="a.jsonl").summary
    second = regress(as_jsonl(labels[-5:]), *options, name="b.jsonl").summary
    assert (first["waiting"], first["keys"], second["waiting"], second["learnt"]) == (5, 3, 0, 200)
    written = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert written[0] == {"id": 0, "prediction": None, "low": None, "high": None}
    last = np.array([row["prediction"] for row in written[-5:]])
    assert second["mae"] == pytest.approx(np.abs(last - TARGETS[-5:]).mean())
    assert cli("info", "model", "--json").summary["model"] == "AdaptiveRegressor"


def test_a_saved_model_answers_without_targets(regress, cli):
    assert regress(as_csv(ROWS), "--state", "model").summary["rmse"] < 0.2 * TARGETS.std()
    x = split(ROWS[0])[0]
    Path("new.csv").write_text(as_csv([x]), "utf-8")
    result = cli("regress", "new.csv", "--state", "model", "--no-learn", "--output", "-")
    answer = streamdens.load("model").predict_proba_one(x)
    assert result.out.splitlines()[1] == ",".join(map(str, (answer.mean, *answer.interval())))
    cli("classify", "events.csv", "--target", "coat", "--state", "model").assert_refused("holds")


def test_huge_targets_give_finite_scores(regress):
    rows = [row | {"label": row["label"] * 1e250} for row in ROWS]
    assert 1e240 < regress(as_csv(rows)).summary["rmse"] < 1e253


def test_mistakes_are_named(regress, cli):
    regress(as_csv(ROWS), "--coverage", 90).assert_refused("--coverage", "0.9")
    cli("regress", "events.csv").assert_refused("--target")
