"""No mistake in the options, and no full disk, costs a user a file, a row or a secret."""

import errno
import json
import os
import stat
import subprocess
from pathlib import Path

import pytest

import streamdens
from streamdens.catalog import load_with_notes, save_with_notes
from streamdens.io.errors import without_secrets
from streamdens.run import checkpoints
from streamdens.run.lock import locked
from streamdens.storage import write_atomically

from .support import COMMAND, as_csv, as_jsonl, make_rows, saved_bytes, taught
from .test_monitor import ROWS as METRICS

ROWS = [{"key": n} | row for n, row in enumerate(make_rows(900))]
TEXT = as_csv(ROWS)
RESUME = ["--id", "key", "--state", "model", "--resume"]
URL = "redis://me:hunter2@127.0.0.1:1/0?stream=a&ssl_password=hunter2"


@pytest.mark.parametrize("option", ["--output", "--rejects", "--state"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_the_source_is_not_written(classify, option, link):
    Path("events.csv").write_text(TEXT, "utf-8")
    link("events.csv", "alias.csv")
    classify(TEXT, option, "alias.csv").assert_refused(f"SOURCE and {option} are the same file")
    assert Path("events.csv").read_text("utf-8") == TEXT


@pytest.mark.parametrize(("source", "output"), [("-", "a.csv"), ("a.csv", "-"), ("-", "-")])
def test_a_redirection_of_the_shell_is_seen_through(folder, source, output):
    Path("a.csv").write_text(TEXT, "utf-8")
    command = [*COMMAND, "regress", source, "--target", "mass", "--output", output]
    with open("a.csv") as read, open("a.csv", "a") as appended:
        result = subprocess.run(command, stdin=read, stdout=appended, stderr=subprocess.PIPE)
    assert b"SOURCE and --output are the same file" in result.stderr
    assert Path("a.csv").read_text("utf-8") == TEXT


@pytest.mark.parametrize("option", ["--output", "--rejects"])
def test_no_output_goes_over_a_model_or_the_files_of_the_run(classify, option):
    (model := taught(ROWS[:5])).save("other")
    classify(TEXT, option, "other").assert_refused("write over a saved model", "--state")
    assert saved_bytes("other") == model.to_bytes()
    for name in "model.lock", "model.outbox", "settings":
        result = classify(TEXT, option, name, "--state", "model", "--broker-settings", "settings")
        result.assert_refused("same file")


def test_merge_writes_over_no_data_and_over_no_model_in_silence(cli):
    for name in "abc":
        taught(ROWS[:5]).save(name)
    Path("events.csv").write_text(TEXT, "utf-8")
    cli("merge", "a", "b", "--output", "events.csv").assert_refused("no saved model")
    assert Path("events.csv").read_text("utf-8") == TEXT
    assert "is replaced" in cli("merge", "a", "b", "--output", "c").err
    assert "is replaced" not in cli("merge", "a", "b", "--output", "a").err


@pytest.mark.parametrize("failing", [1, 2, 3])
@pytest.mark.parametrize("how", [["--resume"], []])
def test_a_disk_that_fills_during_a_save_repeats_no_row(classify, monkeypatch, failing, how):
    text = TEXT.replace("\n500,", "\n500,bad,").replace("\n850,", "\n850,bad,")
    classify(text, "--id", "key", "--output", "unbroken.csv", "--rejects", "unbroken.jsonl")
    options = *RESUME[:-1], *how, "--checkpoint-every", 396
    options += "--output", "out.csv", "--rejects", "bad.jsonl"
    saves = []

    def filling(*arguments, **more):
        saves.append(arguments)
        if len(saves) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_atomically(*arguments, **more)

    monkeypatch.setattr("streamdens.storage.write_atomically", filling)
    classify(text, *options).assert_refused("cannot save model: No space left")
    assert classify(text, *options).code == 0
    assert Path("out.csv").read_text() == Path("unbroken.csv").read_text()
    assert Path("bad.jsonl").read_text() == Path("unbroken.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("out.csv", "key,prediction,probability\n1,a,0.5\n2,b", "lacks ['status'"),
        ("out.csv", '{"status": "open"}\n', "lacks ['status'"),
        ("out.jsonl", "status,start\n", "not JSON Lines"),
    ],
)
def test_rows_are_not_added_to_a_file_that_cannot_hold_them(cli, name, content, words):
    command = "monitor", "events.csv", "--time", "at", "--state", "model", "--resume", "--output"
    Path("events.csv").write_text(as_csv(METRICS[:300]))
    assert cli(*command, "-").code == 0
    Path("events.csv").write_text(as_csv(METRICS))
    Path(name).write_text(content)
    cli(*command, name).assert_refused(name, words)
    assert Path(name).read_text() == content
    assert cli(*command, "new.csv", "--json").summary["incidents"] == 2


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_other_headers_are_refused_for_every_kind_of_row(classify, cli, write):
    classify(write(ROWS[:5]), *RESUME, "--output", "out.csv")
    options = *RESUME, "--output", "out.csv", "--positive", "dog"
    classify(write(ROWS), *options).assert_refused("lacks ['positive', 'flag']")
    classify(write(ROWS), *RESUME, "--rejects", "out.csv").assert_refused("lacks ['where'")
    streamdens.DensityDetector().save("detector")
    detect = "detect", "events.csv", "--state", "detector", "--resume", "--output", "out.csv"
    cli(*detect).assert_refused("lacks", "'score'")


def test_a_header_in_another_order_takes_the_rows(classify):
    classify(as_csv(ROWS[:5]), *RESUME)
    Path("out.csv").write_text("probability,note,key,prediction\n")
    classify(as_csv(ROWS[:6]), *RESUME, "--output", "out.csv")
    assert Path("out.csv").read_text().splitlines()[1].split(",")[1:3] == ["", "5"]


def test_ignored_columns_stay_out_of_the_state(classify):
    rows = [row | {"card": f"4111-secret-{row['key']}"} for row in ROWS[:30]]
    options = *RESUME, "--ignore", "card", "--label-delay", 10
    classify(as_csv(rows), *options)
    assert b"4111-secret" not in Path("model").read_bytes()
    # An earlier release kept each held event's line.
    model, notes = load_with_notes("model")
    held = [(*example, "4111-secret") for example in notes["held"]]
    save_with_notes(model, "model", notes | {"held": held})
    assert classify(as_csv(rows), *options).code == 0
    assert b"4111-secret" not in Path("model").read_bytes()


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_a_new_state_and_its_outbox_are_for_their_owner_only(cli, monkeypatch):
    modes, save = [], checkpoints.save_state

    def spying(*arguments):
        modes.extend(map(mode_of, Path().glob("*.outbox")))
        save(*arguments)

    monkeypatch.setattr(checkpoints, "save_state", spying)
    Path("events.csv").write_text(as_csv(METRICS))
    command = "monitor", "events.csv", "--time", "at", "--state", "model"
    cli(*command)
    cli("merge", "model", "model", "--output", "merged")
    assert modes
    assert {*modes, mode_of("model"), mode_of("merged")} == {0o600}
    os.chmod("model", 0o640)
    cli(*command)
    assert mode_of("model") == 0o640
    taught(ROWS[:5]).save("shared")
    assert mode_of("shared") == mode_of("events.csv")


@pytest.mark.parametrize(
    "line",
    [
        "URL",
        "info URL",
        "merge URL URL --output out",
        "classify events.csv URL",
        "classify events.csv --target URL",
        "classify events.csv --model URL",
        "classify events.csv --set URL",
        "classify events.csv --set k=URL",
        "classify events.csv --source=URL",
        "density events.csv --column mass --state URL",
        "density events.csv --column mass --rejects URL",
        "density events.csv --column mass --encoding URL",
        "density events.csv --column mass --checkpoint-every URL",
        "density kafka://127.0.0.1:1/a --column mass --broker-settings URL",
        "density me:hunter2@127.0.0.1:1/0 --column mass",
    ],
)
def test_a_misplaced_url_is_quoted_without_its_password(cli, monkeypatch, line):
    monkeypatch.setenv("COLUMNS", "500")
    Path("events.csv").write_text(TEXT, "utf-8")
    result = cli(*line.replace("URL", URL).split())
    assert result.code in (1, 2)
    assert "hunter" not in result.out + result.err


@pytest.mark.parametrize(
    "text", ["line 3: 'ann@example.org' is no number", "at 12:30: redis://db:6379/0?stream=a"]
)
def test_text_without_a_password_stays(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize("name", ["model", "m" * 50, "m" * 200])
def test_drafts_of_the_state_and_its_outbox_are_cleared_and_no_others(folder, monkeypatch, name):
    with monkeypatch.context() as killed:
        killed.setattr("atomicwrites.replace_atomic", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_, **__: None)
        write_atomically(name + "2", b"")
        others = os.listdir()
        write_atomically(name, b"")
        write_atomically(name + ".outbox", b"")
    Path(f".{name[:50]}.0123abcd.tmp").touch()  # as an earlier release named it
    assert len(os.listdir()) == 4
    with locked(Path(name)):
        pass
    assert os.listdir() == others


def test_a_folder_that_cannot_be_synced_fails_no_save(classify, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr("atomicwrites._proper_fsync", sync)
    assert classify(TEXT, *RESUME).summary["events"] == 900
    assert streamdens.load("model").n_events == 900


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target label --target coat", "--target takes one value, but was given 2"),
        ("--output=a.csv --output b.csv", "--output takes one value"),
        ("--set bins=3 --set bins=4", "bins is set twice"),
    ],
)
def test_no_repeated_option_is_dropped(classify, monkeypatch, options, words):
    monkeypatch.setenv("COLUMNS", "500")
    result = classify(TEXT, *options.split())
    assert result.code != 0
    assert words in result.err


def test_an_option_may_be_repeated_with_its_own_value(classify):
    assert json.loads(classify(TEXT, "--id", "key", "--id", "key", "--json").out)["events"] == 900


@pytest.mark.parametrize("other", ["ms.csv", "model"])
def test_a_plot_does_not_write_over_the_source_or_the_state(cli, other):
    Path("ms.csv").write_text("ms\n1\n2\n3\n")
    command = "density", "ms.csv", "--column", "ms", "--state", "model"
    assert cli(*command).code == 0
    before = Path(other).read_bytes()
    Path("plot.png").hardlink_to(other)
    cli(*command, "--plot", "plot.png").assert_refused("--plot are the same file")
    assert Path(other).read_bytes() == before


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_short_file_with_its_newest_row_first_is_read_from_its_end(classify, count):
    rows = [f"{n},2025-03-0{n},{n},a\n" for n in range(count, 0, -1)]
    classify("n,at,x,label\n" + "".join(rows), "--time", "at", "--id", "n", "--output", "out.csv")
    ids = [line[0] for line in Path("out.csv").read_text().splitlines()[1:]]
    assert ids == list("1234"[:count])
