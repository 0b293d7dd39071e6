"""A stray quote never swallows the rows below it."""

import json
from pathlib import Path

import pytest

from .support import as_csv, saved_bytes, taught

STRAYS = [
    ['"big', "small", '12"', "small"],
    ['"big', '12"'],
    ['"big', "small", "small"],
    ['"big" box', 'a "b" c', "small"],
    ["small", '"'],
]


def table(coats, order, separator):
    rows = [{"x": n + 0.5, "coat": coat, "label": "ab"[n % 2]} for n, coat in enumerate(coats)]
    lines = [order, *([str(row[name]) for name in order] for row in rows)]
    return rows, "".join(separator.join(line) + "\n" for line in lines)


@pytest.mark.parametrize("order", ["coat x label", "x coat label", "x label coat"])
@pytest.mark.parametrize("coats", STRAYS, ids=" ".join)
def test_stray_quotes_in_tsv_are_text(classify, coats, order):
    rows, text = table(coats, order.split(), "\t")
    assert classify(text, "--state", "model").summary["events"] == len(rows)
    assert saved_bytes("model") == taught(rows).to_bytes()


@pytest.mark.parametrize("order", ["coat x label", "x coat label", "x label coat"])
@pytest.mark.parametrize("separator", ",;")
def test_stray_quote_in_csv_costs_only_its_own_row(classify, separator, order):
    rows, text = table(STRAYS[0], order.split(), separator)
    classify(text).assert_refused("line 2: its quotes do not pair up", "line 3")
    assert classify(text, "--rejects", "bad", "--state", "model").summary["rejected"] == 1
    assert saved_bytes("model") == taught(rows[1:]).to_bytes()


def test_stray_quotes_in_different_columns_of_text(classify):
    text = 'a,b,label\n"big,u,p\nsmall,v,q\nw,12",p\n'
    assert classify(text, "--rejects", "bad").summary["events"] == 2
    assert json.loads(Path("bad").read_text())["event"] == '"big,u,p'


def test_rows_of_text_that_are_joined_by_quotes_are_mentioned(classify):
    result = classify('a,label\n"big,p\nsmall,q\n12",p\n"tall,p\n6",q\n')
    assert result.summary["events"] == 2
    assert result.err.count("are read as one row") == 1
    assert "lines 2 to 4" in result.err


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("coat", ["Main St, 5\nTown, Shire", 'two\n\n"lines"'])
def test_quoted_line_breaks_are_not_strays(classify, separator, coat):
    rows = [{"x": n, "coat": coat, "label": "ab"[n % 2]} for n in range(4)]
    classify(as_csv(rows, delimiter=separator), "--state", "model")
    assert saved_bytes("model") == taught(rows).to_bytes()
