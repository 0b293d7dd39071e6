"""The rows that a logger puts below its header are no events, and no event is taken for one."""

from pathlib import Path

import pytest

from streamdens.io import read
from streamdens.io.errors import InputError

from .support import as_csv, make_rows, saved_bytes, split, taught

ROWS = make_rows(120)
HEADER, BODY = as_csv(ROWS).split("\n", 1)
TOA5 = (
    '"TOA5","mast","CR1000","5172","CR1000.Std.32","CPU:mast.CR1","3076","Hourly"\n'
    '"TIMESTAMP","RECORD",{}\n"TS","RN",{}\n"","",{}\n'
)


def events(text, **options):
    Path("table").write_text(text, "utf-8")
    return list(read("table", **options))


@pytest.mark.parametrize(
    "below",
    ["kg,mm,,", "(kg),[mm],-,-", "kg,1,,", "kg,mm,", "-,-,,", "kg,mm,long,", "----,----,---,---",
     "Kilograms,counts,,", "(stone),(hands),,", "g,m,,", "float64,float64,string,string",
     "#kg,mm,text,class", "\nkg,mm,,\n,,,",
     "kg,mm,,\nAvg,Max,Smp,Smp", "Body mass,Nose to tail,Coat,Kind\nkg,10^-3 m,,"],
)  # fmt: skip
@pytest.mark.parametrize("separator", ",;\t")
def test_units_are_skipped_with_a_word(folder, caplog, below, separator):
    text = f"{HEADER}\n{below}\n{BODY}".replace(",", separator)
    assert events(text, target="label") == list(map(split, ROWS))
    [message] = caplog.messages
    assert "below the header, as units" in message


@pytest.mark.parametrize("width", [1, 6, 9])
@pytest.mark.parametrize("options", [{}, {"time": "TIMESTAMP"}])
def test_a_campbell_table_and_several_joined(folder, width, options):
    names = ",".join(f'"T{n}"' for n in range(width))
    top = TOA5.format(names, ",".join(['"Deg C"'] * width), ",".join(['"Avg"'] * width))
    body = "".join(f'"2024-03-09 0{n}:00:00",{n}{",1.5" * width}\n' for n in range(4))
    clean = events(f"TIMESTAMP,RECORD,{names}\n{body}", **options)
    assert len(clean) == 4
    assert events(top + body, **options) == clean
    assert events(top + body + top + body, **options) == clean * 2
    assert events(top, **options) == []


@pytest.mark.parametrize(
    "text", ["depth\n(m)\n1.5\n2\n", "depth\n150 cm\n2 m\n", "Dive 3\ndepth\ncm\n1.5\n2\n"]
)
def test_one_column(folder, text):
    assert events(text) == [({"depth": 1.5}, None), ({"depth": 2}, None)]


@pytest.mark.parametrize("first", [",,curly,fox", "NA,-,long,dog"])
def test_an_event_without_numbers_is_kept(folder, first):
    assert len(events(f"{HEADER}\n{first}\n{BODY}")) == len(ROWS) + 1


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nheavy,tall,long,dog\n{BODY}",
        f"{HEADER}\nkg,1500,,\n{BODY}",
        f"{HEADER}\noops\n{BODY}",
        "at,x,y\nMon 10h,ERR,ERR\nMon 11h,1,2\n",
        "x,y\nERR,ERR\n1,2\n3,ERR\n5,6\n",
    ],
    ids=range(5),
)
def test_a_spoilt_first_event_is_still_bad(folder, text):
    with pytest.raises(InputError, match="line 2"):
        events(text)


@pytest.mark.parametrize("word", ["unknown", "(not set)", "[redacted]", "N/D", "degraded"])
@pytest.mark.parametrize("label", ["b", "rare"])
@pytest.mark.parametrize("units", ["", "kg,\n"])
def test_a_first_event_with_a_word_for_a_number_is_no_row_of_units(folder, word, label, units):
    with pytest.raises(InputError, match=f"line {3 if units else 2}"):
        events(f"x,label\n{units}{word},{label}\n1.5,b\n2,c\n", target="label")


def test_a_short_table_of_text_may_open_with_a_unit(folder):
    assert len(events("net,gross\nkg,kg\npiece,box\n")) == 2


def test_a_table_of_text_keeps_its_first_rows(folder):
    assert len(events("size,fit\nm,s\nl,g\ns,m\n")) == 3


def test_a_file_that_grows_from_its_header(classify):
    top, options = f"{HEADER}\nkg,mm,,\n", ["--state", "model", "--resume"]
    for rows in 0, 50, len(ROWS):
        assert classify(top + "".join(BODY.splitlines(True)[:rows]), *options).code == 0
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_a_pipe_waits_for_the_first_event_only_after_units(start):
    command = "classify - --target label --model histogram --output - --output-format jsonl"
    process = start(*command.split(), "--state", "model")
    process.send(f"{HEADER}\nkg,mm,,\nAvg,Avg,,\n")
    process.send(BODY)
    assert process.finish()[0] == 0
    assert saved_bytes("model") == taught(ROWS).to_bytes()
    process = start(*command.split())
    process.send("size,label\nm,s\n")
    assert "prediction" in process.stdout.readline()


@pytest.mark.parametrize(
    "title", ["Pets\n(in May)\n", "Pets\n3 May\n", "Pets\n2024-01-31\n", "Pets\n"]
)
def test_a_title_is_no_column_with_a_unit(folder, title):
    assert events(f"{title}degree,n\n1,2\n") == [({"degree": 1, "n": 2}, None)]


@pytest.mark.parametrize("below", [",NTU,pH", "local,m s-1,W m-2"])
def test_rare_units_in_a_table_with_dates(folder, below):
    assert len(events(f"at,u,v\n{below}\n2025-01-01,1,2\n")) == 1
