"""Outside things that tests need. Without one, a test skips and says why; in CI it fails."""

import os
import re
import shutil
from pathlib import Path

import pytest
from broker import Broker, find_mosquitto
from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("TOCSIN_PASSPHRASE", None)
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")
ROOT = Path(__file__).parent.parent
OUTSIDE = re.compile(r"https?://(?!127\.0\.0\.1:)")
REFUSED = re.compile("Failed to load resource")  # Tests stop gateways, and mistype passphrases.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TOCSIN_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no data in {folder}: see docs/benchmarks.md, and set TOCSIN_DATA")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def mosquitto():
    if not find_mosquitto():
        pytest.skip("needs mosquitto: apt install mosquitto")


@pytest.fixture
def broker(mosquitto, tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def page():
    """A Chromium tab. An error in its console, or a request that leaves loopback, fails it."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium: apt install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        tab, trouble = browser.new_page(ignore_https_errors=True), []
        tab.on("pageerror", trouble.append)
        tab.on("console", lambda m: m.type == "error" and trouble.append(m.text))
        tab.on("request", lambda r: OUTSIDE.match(r.url) and trouble.append(r.url))
        yield tab
        browser.close()
    assert [each for each in trouble if not REFUSED.match(str(each))] == []
