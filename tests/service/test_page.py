"""The page, in Chromium. Set SCREENSHOTS to a folder to keep a picture from each test."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from streamdens import AdaptiveClassifier, AdaptiveForecaster, DensityDrift, LateLabels, PerKey
from streamdens.run import Classification, DriftDetection, Forecasting, Runner
from streamdens.service import traces

from ..cli.support import PATIENCE, make_rows, split, wait_until
from .test_events import classifying

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
SCREENSHOTS = os.environ.get("SCREENSHOTS")
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())


@pytest.fixture
def page(browser, request):
    """A tab that must meet no error, and ask only the service for anything."""
    tab, faults, urls = browser.new_page(viewport={"width": 1100, "height": 680}), [], []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: faults.extend([line.text] * ("Security Policy" in line.text)))
    tab.on("request", lambda sent: urls.append(sent.url))
    yield tab
    tab.close()
    assert faults == []
    assert all(url.startswith("http://127.0.0.1:") and "hunter" not in url for url in urls)


def keep(page, name):
    if SCREENSHOTS:
        page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"), full_page=True)


def tile(page, name):
    return page.locator("#glance div", has=page.get_by_text(name, exact=True)).locator("dd")


def test_a_predictor_from_empty_to_gone(page, serve):
    job, model = Classification("label", join_labels=True), LateLabels(AdaptiveClassifier())
    client = serve(Runner(job, model, id="id", state="model"))
    page.goto(client.url)
    expect(page.get_by_text("No events yet")).to_be_visible()
    expect(page.locator("#hint")).to_contain_text(f"{client.url}/events")
    keep(page, "empty")
    rows = [row | {"id": n, MARKUP: n % 7} for n, row in enumerate(make_rows(907))]
    for at in 0, 300, 600:
        client.post(rows[at : at + 300])
        expect(tile(page, "Events")).to_have_text(str(at + 300))
    client.post([split(row)[0] for row in rows[900:]])
    expect(tile(page, "Waiting for labels")).to_have_text("7")
    expect(page.locator("#scores polyline")).to_have_count(3)
    expect(page.locator("#scores")).to_contain_text("majority accuracy")
    expect(page.locator("#features dt", has_text=MARKUP)).to_be_visible()
    expect(tile(page, "Saved")).to_contain_text("s ago")
    assert (page.locator("img").count(), page.get_by_role("status").inner_text()) == (0, "Live")
    keep(page, "predictor")
    client.stop()
    expect(page.get_by_role("status")).to_contain_text("does not answer")
    keep(page, "gone")


def test_one_key_among_thousands_by_keyboard_on_a_phone(page, serve):
    model = PerKey(AdaptiveForecaster(), "shop")
    client = serve(Runner(Forecasting("sales", 2), model))
    long = MARKUP + "x" * 80
    client.post(
        [{"shop": shop, "sales": 1} for shop in [*(f"shop {n}" for n in range(2000)), long]]
    )
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(client.url)
    expect(page.locator("#keys")).to_contain_text("1,989 more")
    page.keyboard.press("Tab")
    page.keyboard.type("P 1234")
    expect(page.locator("#keys button")).to_have_text(["shop 1234"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#series h2")).to_have_text("Latest values of shop 1234")
    client.post([{"shop": "shop 1234", "sales": 20 + n % 7 + n * n % 5} for n in range(99)])
    expect(page.locator("#series h3")).to_contain_text("sales: 24, expected")
    expect(page.locator("#series .band").first).to_be_visible()
    expect(page.locator("#keys button")).to_be_focused()
    keep(page, "phone")
    page.get_by_label("Find a key").fill("<img")
    expect(page.locator("#keys button")).to_have_text([long])
    page.keyboard.press("Enter")
    expect(page.locator("#series h2")).to_contain_text(long)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_drift_behind_a_token(page, serve):
    runner = Runner(DriftDetection(), DensityDrift())
    rows = [{"mass": row["mass"] + 9 * (n > 1500)} for n, row in enumerate(make_rows(2000))]
    change = runner.feed_all(rows)[0]
    page.goto(serve(runner, "hunter2").url)
    for token in "hunter", "hunter2":
        expect(page.get_by_label("This service needs its token")).to_be_focused()
        page.keyboard.type(f"{token}\n")
        expect(
            page.get_by_text("Since the start" if token == "hunter2" else "not the token")
        ).to_be_visible()
    expect(page.locator("#recent")).to_contain_text(change["description"])
    keep(page, "drift")


def test_the_demo_shows_incidents_and_a_series(page, listen):
    process, client = listen("demo")
    page.goto(client.url)
    expect(page.locator("#open li").first).to_be_visible()
    expect(page.locator("#recent li").first).to_be_visible()
    expect(page.locator("#series polyline")).to_be_visible()
    expect(page.locator("#series .band").first).to_be_visible()
    expect(page.locator("#open li").first).to_contain_text("expected")
    events = tile(page, "Events").inner_text()
    expect(tile(page, "Events")).not_to_have_text(events)
    keep(page, "demo")
    assert process.finish(signal.SIGINT)[0] == 0


def test_recent_scores_forget_what_the_summary_keeps(serve):
    client = serve(classifying())
    for label, count in ("a", 3000), ("b", 600):
        client.post([{"mass": 1.0, "label": label}] * count)
        wait_until(lambda: client.get("/status").json["scores"])
    wait_until(lambda: client.get("/status").json["scores"]["majority_accuracy"][-1][1] == 0)
    assert client.get("/summary").json["majority_accuracy"] > 0.8


def test_traces_have_a_bound(monkeypatch):
    monkeypatch.setattr(traces, "TRACE_LIMIT", 10)
    kept = traces.Traces(PerKey(AdaptiveForecaster(), "k"), ("k",), "v")
    for key in [*range(30), *[29] * 1000]:
        kept.add(({"k": key, "v": 1.0}, None, 1.0, None, None))
    lengths = [len(kept.follow(key).get("v", ())) for key in range(30)]
    assert lengths == [0] * 20 + [1] * 9 + [traces.LONGEST]
