"""Events that are taken in blocks give just what they give one by one."""

import csv
import gzip
import json
import math
import random
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import streamdens
from streamdens.io.files import lines
from streamdens.run import blocks

from .support import (
    as_csv,
    as_jsonl,
    events_saved,
    kill_repeatedly,
    make_rows,
    saved_bytes,
    taught,
)

ROWS = make_rows(4000)
FILES = "--state", "run.state", "--rejects", "rejects.jsonl"


@pytest.fixture
def compare(classify, monkeypatch):
    """Run with and without blocks, expect the same of all, and give the share taken in blocks."""
    taken, take = [], blocks.Blocks.take
    monkeypatch.setattr(blocks.Blocks, "take", lambda *a: taken.append(take(*a)) or taken[-1])
    monkeypatch.setattr(lines, "READ_BYTES", 30_001)

    def outcome(first_block, content, options):
        monkeypatch.setattr(blocks, "FIRST_BLOCK_AFTER", first_block)
        result = classify(content, *options)
        summary = result.summary | {"events_per_second": 0} if result.code == 0 else None
        files = {path.name: path.read_bytes() for path in Path().iterdir()}
        for name in files:
            Path(name).unlink()
        return summary, result.err, files

    def run(content, *options):
        taken.clear()
        singly = outcome(math.inf, content, options)
        assert not taken
        assert outcome(1, content, options) == singly
        return sum(count for count, _ in taken) / len(ROWS)

    return run


def spoilt(text, oddities):
    """Put each oddity among the lines, far enough apart for blocks to come between."""
    result = text.split("\n")
    for number, oddity in enumerate(oddities, 1):
        result.insert(number * len(ROWS) // (len(oddities) + 1), oddity)
    return "\n".join(result).encode(errors="surrogateescape")


FORMS = {
    "csv": as_csv,
    "json": as_jsonl,
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "spaces": lambda rows: as_csv(rows, delimiter=" "),
    "quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_NONNUMERIC),
    "crlf": lambda rows: as_csv(rows).replace("\n", "\r\n"),
    "unended": lambda rows: as_csv(rows).rstrip(),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_format(compare, form):
    assert compare(FORMS[form](ROWS), *FILES) > 0.7


@pytest.mark.parametrize(
    "options",
    [
        "--model adaptive",
        "--model parzen",
        "--model knn",
        "--model knn --set index=sorted --ignore length --ignore coat",
        "--set half_life=3",
        "--set absent=zero",
        "--output out.csv --id length",
        "--output out.jsonl --positive dog --flag-share 0.1",
        "--positive cat",
        "--checkpoint-every 150 --resume",
        "--missing 1500.1 --missing long",
    ],
)
def test_each_option(compare, options):
    assert compare(as_csv(ROWS), *FILES, *options.split()) > 0.7


@pytest.mark.parametrize(
    "options",
    ["--label-delay 5", "--weight length", "--by coat"],
)
def test_options_that_blocks_cannot_serve(compare, options):
    assert compare(as_csv(ROWS), *FILES, *options.split()) == 0


SPELLINGS = {
    "seconds": datetime.timestamp,
    "nanoseconds": lambda t: int(t.timestamp()) * 10**9,
    "offsets": lambda t: t.astimezone(ZoneInfo("Europe/Berlin")).isoformat(),
    "naive": lambda t: f"{t:%Y-%m-%d %H:%M:%S}",
    "format": lambda t: f"{t:%d/%m/%Y %H:%M}",
}


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        ("seconds", "--time at --set half_life=1d"),
        ("nanoseconds", "--time at --time-zone Europe/Berlin --output out.csv"),
        ("nanoseconds", "--set time_feature=at --set half_life=1d"),
        ("offsets", "--time at --set half_life=1d"),
        ("offsets", "--time at --model adaptive --output out.csv"),
        ("offsets", "--model adaptive --output out.csv"),
        ("naive", "--time-zone Europe/Berlin"),
        ("format", "--time at --date-format %d/%m/%Y_%H:%M --set half_life=1d"),
    ],
)
def test_times_and_dates(compare, spelling, options):
    """They cross a change to summer time, with a gap, a date in 2099 and one from the past."""
    times = [datetime(2025, 3, 20, tzinfo=UTC) + timedelta(minutes=7 * n) for n in range(len(ROWS))]
    times[1000], times[2000] = times[0].replace(year=2099), times[0].replace(year=2001)
    rows = [row | {"at": SPELLINGS[spelling](t)} for row, t in zip(ROWS, times, strict=True)]
    rows[3000]["at"] = ""
    if spelling == "naive":
        rows[3500]["at"] += "+05:00"
    options = [each.replace("Y_", "Y ") for each in options.split()]
    assert compare(as_csv(rows), *FILES, *options) > 0.7


ODD_ROWS = [
    *("", " ", ",,,", ",,,dog", "1,2,long,", "1,2,long", "1,2,long,dog,", "1,2,long,dog,7"),
    *("mass,length,coat,label", "Total,2,,dog", "1,inf,long,dog", "1,2 kg,long,dog"),
    *("1,2,curly,dog", "1,2,long,fox", '1,2,"lo\nng",dog', '1,2,"long,dog', "1,2,\udcff,dog"),
    *("\ufeff1,2,long,dog", "1_0,−2,long, dog", "true,1e200,long,dog", "1\0,2,long,dog"),
    *("1,2,long\ndog,1,2,long,dog", "null,+.5,long,dog", "1e999,2,long,dog", "nan,01,long,dog"),
    *(
        "1,2],[3,4,long,dog",
        "1,2,#long,dog",
        "1#,2,long,dog",
        "0x1,\u20032,long,dog",
        "١,2,long\0,dog",
        "1,2,3,long,dog\n1,long,dog",
    ),
]
ODD_OBJECTS = [
    *("", "[1]", "{", '{"label": "dog"}', '{"mass": 1, "label": "dog", "tail": 2}'),
    '{"mass": 1, "length": 2, "coat": "long", "label": "dog"} {}',
    '{"label": "dog", "coat": "long", "length": 2, "mass": 1, "mass": 3}',
    *(
        f'{{"mass": {mass}, "length": 2, "coat": "long", "label": "dog"}}'
        for mass in ["NaN", "1e999", "9" * 30, "9" * 400, "true", '"1.5"', '"big"', "[1]", "-0"]
    ),
    '{"mass": null, "length": null, "coat": null, "label": "dog"}',
    '{"mass": 1, "length": 2, "coat": "\\ud800", "label": "dog"}',
    '{"mass": 1, "length": 2, "coat": 7, "label": null}',
]


@pytest.mark.parametrize("options", [(), ("--output", "out.jsonl")])
@pytest.mark.parametrize(("write", "oddities"), [(as_csv, ODD_ROWS), (as_jsonl, ODD_OBJECTS)])
def test_unusual_events_among_ordinary_ones(compare, monkeypatch, write, oddities, options):
    monkeypatch.setattr(blocks, "SHORTEST", 8)
    assert compare(spoilt(write(ROWS), oddities), *FILES, *options) > 0.7


def test_numbers_are_read_to_the_last_bit(compare):
    rng = random.Random(0)
    hard = [
        "-0",
        "-0.0",
        "9007199254740993",
        "1.00000000000000011102230246251565404236316680908204",
    ]
    cells = [f"{rng.gauss():.{rng.randrange(30)}{rng.choice('efg')}}" for _ in ROWS]
    cells[300::100] = [rng.choice(hard) for _ in cells[300::100]]
    rows = [row | {"mass": cell} for row, cell in zip(ROWS, cells, strict=True)]
    assert compare(as_csv(rows), *FILES, "--model", "knn", "--set", "capacity=4000") > 0.7


def test_a_decimal_comma_is_no_separator(compare):
    text = spoilt(as_csv(ROWS, delimiter=";"), ["1,5;long;dog", "1,5;2;long;dog"])
    assert compare(text, *FILES) > 0.7


def test_numbers_between_columns_of_text(compare):
    rows = [{name: row[name] for name in ("label", "mass", "length", "coat")} for row in ROWS]
    assert compare(spoilt(as_csv(rows), ["dog", "dog,1,2", "Total,1,2,"]), *FILES) > 0.7


def test_a_bad_event_ends_the_run_at_the_same_place(compare):
    assert compare(spoilt(as_csv(ROWS), ["1,inf,long,dog"]), "--state", "run.state") > 0.4


def test_a_header_or_totals_among_rows_of_text(compare):
    rows = [{"coat": row["coat"], "eyes": "", "label": row["label"]} for row in ROWS]
    rows[:0] = [{"coat": coat, "eyes": "eyes", "label": "label"} for coat in ["total", "short"]]
    rows[:0] = [{"coat": "coat", "eyes": "", "label": "label"}] * 30 + rows[:2]
    rows[35:35] = rows[28:32] * 9
    assert compare(spoilt(as_csv(rows), ["coat,eyes,label", "total,,dog"]), *FILES) > 0.7


@pytest.mark.parametrize(("write", "gap"), [(as_csv, ""), (as_csv, "NA"), (as_jsonl, None)])
def test_frequent_gaps(compare, write, gap):
    rng = random.Random(0)
    rows = [row | {rng.choice(["mass", "coat"]): gap, "unused": None} for row in ROWS[20:]]
    assert compare(write([row | {"unused": None} for row in ROWS[:20]] + rows), *FILES) > 0.7


def test_the_baselines_as_the_majority_changes_hands(compare):
    rng = random.Random(1)
    labels = ["a", "b", "c"] * 700 + rng.choices("abc", k=1000) + sorted(rng.choices("abc", k=900))
    assert compare(as_csv([r | {"label": y} for r, y in zip(ROWS, labels, strict=True)]), *FILES)


def test_counts_that_are_no_whole_numbers(compare, monkeypatch):
    """Such are those of a model that was taught in Python with a half-life."""
    model = taught(ROWS[:100], streamdens.HistogramClassifier(half_life=30))
    run = blocks.Blocks.__init__

    def prepare(self, job, *parts):
        job.context.state.scores["counts"].update(model.class_counts)
        run(self, job, *parts)

    monkeypatch.setattr(blocks.Blocks, "__init__", prepare)
    assert compare(as_csv(ROWS), *FILES) > 0.7


def test_a_killed_run_learns_each_event_once(start, cli):
    rows = make_rows(60_000)
    Path("events.csv").write_text(as_csv(rows), encoding="utf-8")
    arguments = "classify events.csv --target label --model histogram --state run.state --resume"
    arguments = [*arguments.split(), "--checkpoint-every", 500]
    saved = kill_repeatedly(start, arguments, Path("run.state"), [5_000, 15_000])
    assert saved[0] < len(rows)
    assert all(count % 500 == 0 for count in saved)
    assert cli(*arguments).code == 0
    assert saved_bytes("run.state") == taught(rows).to_bytes()


def test_a_pipe_is_answered_in_full_after_a_burst_and_then_at_once(start):
    arguments = "classify - --target label --model histogram --state run.state --output -"
    process = start(*arguments.split(), "--output-format", "jsonl")
    text = as_csv(ROWS).splitlines(keepends=True)
    process.send(text.pop(0))
    for length in [500] * 7 + [1, 1, 200, 1]:
        process.send("".join(text[:length]))
        del text[:length]
        assert all("prediction" in json.loads(process.stdout.readline()) for _ in range(length))
    process.finish(signal.SIGTERM)
    assert events_saved(Path("run.state")) == len(ROWS) - len(text)


def test_json_that_only_one_parser_takes_keeps_its_meaning(classify):
    ids = [2**64, -(2**63) - 1, 10**40, 0.1]
    rows = [{"id": each, "x": math.nan, "z": 1, "label": "a"} for each in ids]
    rows += [row | {"x": 1} for row in rows]
    assert classify(as_jsonl(rows), "--id", "id", "--output", "out.jsonl").summary["events"] == 8
    written = [json.loads(line)["id"] for line in Path("out.jsonl").read_text().splitlines()]
    assert list(map(repr, written)) == list(map(repr, ids * 2))
