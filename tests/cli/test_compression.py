"""Compressed files and archives are read, or named for what they are."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from .support import as_csv, as_jsonl, make_rows, saved_bytes, taught

ROWS = make_rows(60)
CLEAN = as_csv(ROWS).encode()
RESUME = ["--state", "model", "--resume"]


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(content):
    data, member = io.BytesIO(), tarfile.TarInfo("a.csv")
    member.size = len(content)
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


STREAMS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress}
PACKERS = STREAMS | {
    "zip": lambda data: zipped({"pets": data}),
    "zip from a mac": lambda data: zipped({"a/": "", "a/b.csv": data, "__MACOSX/a/._b.csv": "x"}),
    "gzip in a zip": lambda data: zipped({"pets.csv.gz": gzip.compress(data)}),
}


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("kind", PACKERS)
def test_read_and_resumed(classify, kind, write):
    for end, new in [(20, 20), (60, 40)]:
        result = classify(PACKERS[kind](write(ROWS[:end]).encode()), *RESUME)
        assert (result.summary["events"], result.err) == (new, "")
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize("kind", STREAMS)
def test_streams_that_were_appended(classify, kind):
    first, second = STREAMS[kind](CLEAN[:500]), STREAMS[kind](CLEAN[500:])
    assert classify(first + second).summary["events"] == len(ROWS)
    classify(first + second[:-9]).assert_refused(f"{kind} data is damaged")
    spoilt = b"junk" + STREAMS[kind](random.Random(0).randbytes(200_000))
    classify(STREAMS[kind](CLEAN) + spoilt).assert_refused(f"{kind} data is damaged")


def test_pipe(start):
    command = ["classify", "-", "--target", "label", "--model", "histogram", "--state", "model"]
    for data, code in [(PACKERS["zip"](CLEAN), 1), (lzma.compress(CLEAN), 0)]:
        process = start(*command)
        process.stdin.buffer.write(data)
        assert process.finish()[0] == code
        assert ("give it as a plain file" in process.messages()) == bool(code)
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_the_only_data_in_an_archive_is_chosen_aloud(classify):
    result = classify(zipped({"README.txt": "Pets", "pets.csv": CLEAN}))
    assert result.summary["events"] == len(ROWS)
    assert "reading 'pets.csv', of the 2 files" in result.err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 2 files, ['a.csv', 'b.csv']"),
        (zipped({}), "holds 0 files"),
        (zipped({"a.csv": CLEAN})[:-30], "cannot open the zip archive"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "save the sheet as CSV"),
        (tarred(CLEAN), "is a tar archive"),
        (b"\x28\xb5\x2f\xfd\0\0", "zstd -dc"),
        (gzip.compress(b"PAR1\x15\x04"), "is Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_format(classify, content, words):
    classify(content).assert_refused(words)


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "PK"])
def test_a_header_may_begin_like_a_format(classify, name):
    assert classify(f"{name},label\n1,a\n").summary["events"] == 1
