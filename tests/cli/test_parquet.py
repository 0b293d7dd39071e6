"""Parquet gives the model that its rows give in Python, a batch at a time."""

import io
import json
import random
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
    rows = [{"x": row["length"], "more": {"on": date(2024, 1, 31)}} for row in ROWS[:400]]
    Path("events").write_bytes(as_parquet(rows))
    cli("detect", "events").assert_refused("row 1: column 'more'", "--ignore")
    result = cli(
        "detect", "events", "--ignore", "more", "--output-format", "jsonl", "--threshold", 0
    )
    assert json.loads(result.out.splitlines()[0])["more"] == {"on": "2024-01-31"}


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
