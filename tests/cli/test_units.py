"""Cells with units give the numbers that the dashboard was drawn from."""

import csv
import io
import json
import math
import random
from pathlib import Path

import pytest

import streamdens
from streamdens.io import read
from streamdens.io.errors import InputError
from streamdens.run.state import load_state

from .support import as_csv, as_jsonl, saved_bytes, taught

MIB, GIB = 2**20, 2**30


@pytest.fixture
def column(folder):
    """Read some cells as one column of a table."""

    def run(cells, **options):
        Path("x.csv").write_text(as_csv([{"x": cell, "n": 1} for cell in cells]), "utf-8")
        return [x.get("x") for x, _ in read("x.csv", **options)]

    return run


COLUMNS = [
    {"980 MiB": 980 * MIB, "1.25 GiB": 1.25 * GIB, "0 B": 0, "0": 0, "1.1 kB": 1100, "": None},
    {"512B": 512, "0B": 0, "1.5KiB": 1536, "128Mi": 128 * MIB, "2TB": 2e12},
    {"230b": 230, "1.5kb": 1536, "2gb": 2 * GIB},
    {"250 ms": 0.25, "1.5 s": 1.5, "40 µs": 4e-5, "7 μs": 7e-6, "2 mins": 120, "1.5 hour": 5400},
    {"5m": 300, "30s": 30, "1h2m3.5s": 3723.5, "1 day, 2 hours": 93_600, "-1m30s": -90, "2h": 7200},
    {"5m": 5, "1.2 km": 1200, "30cm": 0.3},
    {"12%": 12, "0.5 %": 0.5, "−3%": -3, "1e2%": 100, "NaN": None},
    {"900 B/s": 900, "1.2 kB/s": 1200, "2 MiB/sec": 2 * MIB, "3MBps": 3e6},
    {"10 Mbps": 1e7, "900 kb/s": 9e5, "1 Gbit/s": 1e9},
    {"950 req/s": 950, "1.2K req/s": 1200, "3req/s": 3},
    {"950": 950, "1.2 K": 1200, "12K": 12_000, "3.4 Mil": 3.4e6},
    {"980M": 9.8e8, "1.2G": 1.2e9, "512K": 512_000, "2T": 2e12},
    {"12 ops/s": 12, "1.2 Kops/s": 1200, "2K ops/s": 2000},
    {"293 K": 293, "293.5 K": 293.5},
    {"21.5 °C": 21.5, "-3°C": -3},
    {"$12": 12, "$1.2K": 1200, "-$5": -5, "$1,234.50": 1234.5},
    {"12 kg": 12, "500g": 0.5},
    {"12A": 12, "13A": 13, "12.5A": 12.5, "800 mA": 0.8},
    {"3 stars": 3, "1 star": 1},
    {"12 µg/m³": 12, "1,000,000 µg/m³": 1e6},
]


@pytest.mark.parametrize("values", COLUMNS, ids=lambda values: next(iter(values)))
def test_a_column_is_held_in_one_unit_whatever_its_order(column, values):
    assert column(values) == list(values.values())
    assert column(reversed(values)) == list(reversed(values.values()))


def test_decimal_commas_and_missing_codes(column):
    assert column(["1,5 GiB", "1.024,5 B"], decimal=",") == [1.5 * GIB, 1024.5]
    assert column(["-999 ms", "5 ms"], missing=["-999"]) == [None, 0.005]


def test_a_column_of_thousands_stays_in_thousands(column):
    assert column(["1.2 K"] * 100 + ["950", "2 Mil"])[-3:] == [1.2, 0.95, 2000]


@pytest.mark.parametrize(
    "codes",
    [["3B", "12A", "4C"], ["12A", "14A", "0A"], ["3B"], ["4K", "8K", "1080"], ["5G", "4G"],
     ["1st", "2nd"], ["3B", "2A", "9 V"], ["1d2d"], ["2 bedrooms"], ["5-10 kg"], ["12A/B"]],
    ids=" ".join,
)  # fmt: skip
def test_codes_stay_categories(column, codes):
    assert column(codes) == codes


@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        ("5 MiB", "5 ms", "'5 ms' measures s, but the column is in B"),
        ("5 MB/s", "5 Mb/s", "measures bit/s, but the column is in B/s"),
        ("5 °C", "41 °F", "measures °F"),
        ("250 ms", "250", "'250' has no unit, but the column is in s"),
        ("0.12", "12%", "the column has held plain numbers"),
        ("5 ms", "1,234 ms", "'1,234 ms' is not a number"),
    ],
)
def test_a_cell_that_could_be_misread_is_bad(column, usual, odd, words):
    with pytest.raises(InputError, match="line 2: column 'x'") as refusal:
        column([odd, usual, usual])
    assert words in str(refusal.value)


def test_a_change_of_scale_is_mentioned_once(column, caplog):
    column(["12%", "13%"])
    column(["1 s", "250 ms", "300 ms"])
    assert caplog.messages == ["in column 'x', '250 ms' is read as 0.25 s"]


def size(n):
    return f"{n / GIB} GiB" if n >= GIB else f"{n // MIB} MiB"


SIZES = [(900 + n) * MIB for n in range(250)]
CLEAN = [{"memory": n, "label": "ab"[n % 3 == 0]} for n in SIZES]
EXPORT = [row | {"memory": size(row["memory"])} for row in CLEAN]


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_the_unit_outlasts_a_restart(classify, write):
    classify(write(EXPORT[:100]), "--state", "model")
    classify(write(EXPORT[200:]), "--state", "model")
    assert saved_bytes("model") == taught(CLEAN[:100] + CLEAN[200:]).to_bytes()
    classify(write(CLEAN), "--state", "model").assert_refused("has no unit", "is in B")


def test_a_model_of_plain_numbers_takes_no_units_and_merges_with_none(classify, cli):
    classify(as_csv(CLEAN), "--state", "plain")
    classify(as_csv(EXPORT), "--state", "plain").assert_refused("has held plain numbers")
    classify(as_csv(EXPORT[:100]), "--state", "first")
    classify(as_csv(EXPORT[200:]), "--state", "last")
    cli("merge", "first", "plain", "--output", "both").assert_refused("'memory'", "number in B")
    assert cli("merge", "first", "last", "--output", "both").code == 0
    assert load_state(Path("both")).kinds == {"memory": "number in B"}


def test_on_a_pipe_the_first_cell_decides(start):
    process = start("classify", "-", "--target", "label", "--model", "histogram", "--state", "m")
    process.send("a,b,c,d,label\n0B,3B,1 ms,512B,x\n2kB,12A,2 s,7B,x\n1kB,3B,1 s,1.2kB,x\n")
    assert process.finish()[0] == 1
    assert "line 4: column 'd': '1.2kB' is a measurement" in process.messages()
    rows = [(0, "3B", 0.001, "512B", "x"), (2000, "12A", 2, "7B", "x")]
    expected = [dict(zip([*"abcd", "label"], row, strict=True)) for row in rows]
    assert saved_bytes("m") == taught(expected).to_bytes()


def test_a_target_has_a_unit_too(cli):
    options = ["--target", "took", "--json", "--state"]
    for name, spell in ("clean", lambda n: n / 1000), ("export", "{} ms".format):
        Path("x.csv").write_text(as_csv([{"x": n, "took": spell(7 * n)} for n in range(1, 30)]))
        assert cli("regress", "x.csv", *options, name, "--set", "feature_limit=1").code == 0
    assert saved_bytes("export") == saved_bytes("clean")
    cli("regress", "x.csv", *options, "clean").assert_refused("'took'", "plain numbers")


@pytest.mark.parametrize("top", ["memory\n", '"memory"\n', ""])
def test_a_density_of_one_column(cli, top):
    Path("x.csv").write_text(top + "2 KiB\n" * 5)
    options = ["--column", "memory"] if top else ["--no-header", "--column", 1]
    assert cli("density", "x.csv", *options, "--json").summary["quantiles"]["0.5"] == 2048


def test_each_key_may_have_a_unit_of_its_own(cli):
    Path("x.csv").write_text("metric,value\n" + "cpu,12%\nmemory,2 KiB\nload,1.5\n" * 5)
    cli("density", "x.csv", "--column", "value").assert_refused("write all its cells alike")
    cli("density", "x.csv", "--column", "value", "--by", "metric", "--state", "model")
    models = streamdens.load("model")
    assert [models[key].quantile(0.5) for key in ("cpu", "memory", "load")] == [12, 2048, 1.5]


@pytest.mark.parametrize("step", [1, -1])
def test_an_export_of_one_series_after_another(cli, step):
    series = {"cpu": "12%", "memory": "2 KiB", "load": "1.5"}
    rows = "".join(f"{key},NaN\n" + f"{key},{series[key]}\n" * 150 for key in list(series)[::step])
    Path("x.csv").write_text("metric,value\n" + rows)
    assert cli("density", "x.csv", "--column", "value", "--by", "metric", "--state", "m").code == 0
    assert [streamdens.load("m")[key].quantile(0.5) for key in series] == [12, 2048, 1.5]


def test_a_key_may_not_change_its_unit(cli):
    options = "--column", "value", "--by", "host", "--state", "model"
    Path("x.csv").write_text("host,value\na,5 ms\nb,6 ms\n")
    assert cli("density", "x.csv", *options).code == 0
    Path("x.csv").write_text("host,value\nb,6\n")
    cli("density", "x.csv", *options).assert_refused("has no unit")


def incidents(cli, cells, write=as_csv):
    rows = [{"at": 1_700_000_000 + 60 * n, "memory": cell} for n, cell in enumerate(cells)]
    Path("export").write_text(write(rows), "utf-8")
    result = cli("monitor", "export", "--time", "at", "--output-format", "jsonl")
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def with_jump():
    rng = random.Random(0)
    return [round(rng.gauss(990, 20)) * MIB * (7 if 900 <= n < 960 else 1) for n in range(1100)]


def test_a_monitor_finds_a_jump_across_prefixes(cli):
    assert incidents(cli, map(size, with_jump())) == incidents(cli, with_jump()) != []


@pytest.mark.parametrize(
    ("write", "spell", "gaps"),
    [
        (as_csv, str, ["+Inf", "-Inf", "NaN", "INF", "∞"]),
        (as_csv, size, ["+Inf", "NaN", "-Inf B", "∞ GiB", "NaN B"]),
        (as_jsonl, int, [math.inf, -math.inf, math.nan, "+Inf", "NaN"]),
    ],
)
def test_infinity_is_a_gap_to_a_monitor(cli, write, spell, gaps):
    cells, clean = list(map(spell, with_jump())), with_jump()
    for at, gap in zip([0, 300, 500, 910, 1000], gaps, strict=True):
        cells[at], clean[at] = gap, ""
    assert incidents(cli, cells, write) == incidents(cli, clean) != []


def test_infinity_is_missing_from_a_density_but_still_names_a_key(cli):
    Path("x.csv").write_text("le,x\n+Inf,1\n+Inf,+Inf\n0.5,2\n")
    result = cli("density", "x.csv", "--column", "x", "--by", "le", "--state", "model", "--json")
    assert result.summary["missing"] == 1
    assert streamdens.load("model")["+Inf"].n_events == 1


def test_unusual_events_are_written_as_they_came(cli):
    Path("x.csv").write_text(as_csv([{"memory": size(n)} for n in with_jump()]))
    found = [row["memory"] for row in csv.DictReader(io.StringIO(cli("detect", "x.csv").out))]
    assert size(with_jump()[900]) in found
