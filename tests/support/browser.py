"""Headless Chromium, in tabs that fail a test on a console error or a request to another host."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from nilometerd.web import address, app, tokens
from tests.support.influx import program

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    path = program("chromium", "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


def link_to(site, route="", *, signed_in=False):
    host, port, _ = address.find(site.state_dir)
    if signed_in:
        route = f"session={app.new_session(tokens.read(site.state_dir)).session}"
    return f"http://{host}:{port}/#{route}"


@contextmanager
def tab(browser, link, *, tolerated=(), **device):
    """`tolerated` are parts of the console messages that the test causes on purpose, such as "status of 401"."""
    faults, host = [], urlsplit(link).netloc
    with browser.new_context(**(DESKTOP | device)) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "request", lambda request: urlsplit(request.url).netloc != host and faults.append(request.url)
        )
        page.goto(link)
        try:
            yield page
        finally:
            faults = [fault for fault in faults if not any(part in fault for part in tolerated)]
            print(*faults, sep="\n")  # They often explain why the test itself failed.
        assert not faults


def await_refresh(page):
    """Make the page refresh, as on coming back to its tab, and wait until it has drawn the answer."""
    page.evaluate("clock.replaceChildren(); document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#clock")).not_to_be_empty()
