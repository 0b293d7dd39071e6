"""Parquet gives the model that its rows give in Python, a batch at a time."""

import io
import json
import random
import subprocess
import sys
import zlib
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamdens.io import read
from streamdens.io.files.base import FileOptions
from streamdens.io.opening import open_source

from .support import make_rows, saved_bytes, taught

ROWS = make_rows(1500)
ROWS[0]["mass"] = ROWS[1]["coat"] = None


def as_parquet(rows, **options):
    data = io.BytesIO()
    table = pa.Table.from_pylist(rows) if isinstance(rows, list) else pa.table(rows)
    pq.write_table(table, data, **options)
    return data.getvalue()


def from_polars(rows):
    data = io.BytesIO()
    pl.DataFrame(rows).write_parquet(data)
    return data.getvalue()


def from_pandas(rows):
    frame = pd.DataFrame(rows, index=random.Random(0).sample(range(10**6), len(rows)))
    return frame.astype({"label": "category"}).to_parquet()


@pytest.mark.parametrize("write", [as_parquet, from_polars, from_pandas])
def test_gives_the_same_model_as_python(classify, write):
    result = classify(write(ROWS), "--state", "model")
    assert (result.summary["events"], result.err) == (len(ROWS), "")
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_types(classify):
    moment = datetime(1970, 1, 2, 0, 0, 0, 500_000, tzinfo=UTC)
    columns = {
        "zoned": (pa.array([moment], pa.timestamp("ns", "+09:00")), 86_400.5),
        "naive": (pa.array([86_400], pa.timestamp("s")), 86_400),
        "day": ([date(1970, 1, 3)], 172_800),
        "span": ([timedelta(minutes=2)], 120),
        "price": ([Decimal("1.25")], 1.25),
        "on": ([True], 1),
        "code": (pa.array(["7"]).dictionary_encode(), "7"),
        "bytes": ([b"long"], "long"),
        "gap": (pa.array([-999.9], pa.float32()), None),
        "nan": ([float("nan")], None),
        "label": ([3], 3),
    }
    data = as_parquet({name: cells for name, (cells, _) in columns.items()})
    assert classify(data, "--missing", "-999.9", "--state", "model").code == 0
    expected = {name: value for name, (_, value) in columns.items()}
    assert saved_bytes("model") == taught([expected]).to_bytes()


def test_nested_columns_can_be_ignored_and_written_out(cli):
    rows = [{"x": row["length"], "more": {"on": [date(2024, 1, 31)]}} for row in ROWS[:400]]
    Path("events").write_bytes(as_parquet(rows))
    cli("detect", "events").assert_refused("row 1: column 'more.on'", "--ignore")
    result = cli(
        "detect", "events", "--ignore", "more", "--output-format", "jsonl", "--threshold", 0
    )
    assert json.loads(result.out.splitlines()[0])["more"] == {"on": ["2024-01-31"]}


def test_resume_goes_by_the_rows_and_not_by_the_bytes(classify):
    options = ["--state", "model", "--resume"]
    classify(as_parquet(ROWS[:1100]), *options)
    classify(as_parquet(ROWS[1:]), *options).assert_refused("first 1,100 rows have changed")
    grown = as_parquet(ROWS, row_group_size=70, compression="gzip")
    assert classify(grown, *options).summary["events"] == 400
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_bad_row_is_set_aside(classify):
    bad = ROWS[5] | {"mass": float("inf")}
    classify(as_parquet([*ROWS[:9], bad, *ROWS[9:20]]), "--rejects", "bad", "--state", "model")
    reject = json.loads(Path("bad").read_text())
    assert (reject["where"], json.loads(reject["event"])) == ("row 10", bad)
    assert saved_bytes("model") == taught(ROWS[:20]).to_bytes()


def test_a_large_row_group_is_never_held_whole(folder):
    rng = random.Random(0)
    texts = [rng.randbytes(2000).hex() for _ in range(10_000)]
    Path("events").write_bytes(as_parquet({"x": texts}, use_dictionary=False, write_batch_size=64))
    source = open_source("events", FileOptions([], "utf-8", ".", True, False), None)
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in filter(None, source.records())]
    source.close()
    assert len(held) == len(texts)
    assert max(held) < Path("events").stat().st_size / 3


def test_refusals_name_the_cause(classify, monkeypatch):
    data = as_parquet(ROWS, row_group_size=1024, write_page_checksum=True)
    classify(data[:-20]).assert_refused("cannot read events.csv as Parquet")
    classify(data, "--target", "kind").assert_refused("no column 'kind'", "'mass'")
    chunk = pq.read_metadata(io.BytesIO(data)).row_group(1).column(0)
    at = chunk.dictionary_page_offset + 100
    classify(data[:at] + b"damage" + data[at + 6 :]).assert_refused("after row 1024")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    classify(data).assert_refused("pyarrow", "pip install 'streamdens[parquet]'")


def events(data, **options):
    Path("events").write_bytes(data)
    return [x for x, _ in read("events", **options)]


@pytest.mark.parametrize("store_schema", [True, False])
def test_int96_times_reach_every_year(folder, store_schema):
    times = [datetime(9999, 12, 31, 23, 59, 59, 999_999), datetime(1, 1, 1), datetime(2024, 1, 31)]
    rows = [{"at": time, "lease": {"end": time}} for time in times]
    data = as_parquet(rows, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert events(data) == [{"at": time, "lease.end": time} for time in times]


@pytest.mark.parametrize("int96", [True, False])
def test_a_time_keeps_its_zones_offset(folder, int96):
    times = [datetime(2024, month, 1, 9, tzinfo=ZoneInfo("Europe/Berlin")) for month in (1, 7)]
    found = events(as_parquet({"at": times}, use_deprecated_int96_timestamps=int96))
    assert [x["at"].isoformat() for x in found] == [time.isoformat() for time in times]


def test_categoricals_of_any_type_are_categories(folder):
    frame = pd.DataFrame({"zip": [7, 9], "size": [1.5, 2], "n": [1, 2]})
    frame = frame.astype({"zip": "category", "size": "category"})
    expected = [{"zip": "7", "size": "1.5", "n": 1}, {"zip": "9", "size": "2.0", "n": 2}]
    table = pa.table(frame)
    assert events(as_parquet(table.replace_schema_metadata())) == expected
    # As fastparquet writes them, with only pandas's notes to tell.
    data = io.BytesIO()
    with pq.ParquetWriter(data, table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(table.schema.metadata)
    assert events(data.getvalue()) == expected


def test_categorical_classes_that_are_alike_stay_apart(classify):
    rows = [{"x": 1, "label": "1.1"}, {"x": 2, "label": "1.10"}]
    classify(from_pandas(rows), "--state", "model")
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_structs_and_maps_are_flattened(folder):
    labels = pa.array([[("host", "a")], None], pa.map_(pa.string(), pa.string()))
    data = as_parquet({"data": [{"cpu": {"load": 1}, "raw": [1]}, None], "labels": labels})
    assert events(data, ignore=["data.raw"]) == [{"data.cpu.load": 1, "labels.host": "a"}, {}]
    assert events(data, ignore=["data"], id="labels.host") == [{}, {}]


def test_a_column_that_is_not_read_does_no_harm(cli):
    spoilt = pa.array([b"\xff"]).view(pa.string())
    data = as_parquet({"x": [1], "scan": ["a" * 2**21], "note": spoilt})
    assert events(data, ignore=["scan", "NOTE"]) == [{"x": 1}]
    assert cli("density", "events", "--column", "x", "--json").summary["events"] == 1
    cli("detect", "events", "--ignore", "note").assert_refused("row 1", "limit of 1 MiB")
    cli("detect", "events", "--ignore", "scan").assert_refused("cannot read events")


def test_nanoseconds_need_no_pandas(folder):
    stamp = pa.timestamp("ns")
    columns = {
        "took": pa.array([7007], pa.duration("ns")),
        "clock": pa.array([1], pa.time64("ns")),
        "stamps": pa.array([[{"at": 1}]], pa.list_(pa.struct({"at": stamp}))),
        "marks": pa.array([[("a", 1)]], pa.map_(pa.string(), stamp)),
    }
    Path("events").write_bytes(as_parquet(columns))
    Path("pandas.py").write_text("raise ImportError")
    script = "import streamdens.io as io; print(*io.read('events', ignore=['clock', 'stamps']))"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert result.stdout == f"{({'took': 7.007e-6, 'marks.a': datetime(1970, 1, 1)}, None)}\n"


def test_a_rows_checksum_does_not_depend_on_how_it_is_read(folder):
    """Saved positions hold it."""
    at = pa.array([0], pa.timestamp("s", "+09:00"))
    Path("events").write_bytes(as_parquet({"at": at, "data": [{"x": 1}], "note": ["a"]}))
    options = FileOptions([], "utf-8", ".", True, False, "note".__eq__)
    with closing(open_source("events", options, None)) as source:
        [(mark, _, _)] = filter(None, source.records())
    text = b'{"at": "1970-01-01 00:00:00Z", "data": {"x": 1}, "note": "a"}'
    assert mark == (1, zlib.crc32(text))
