"""What a page on another port of the same machine, such as Grafana's, can do in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.browser import chromium
from tests.support.daemon import Site
from tests.support.web import add_series, served

ATTEMPTS = """async ([url, signed]) => {
    const json = {...signed, "Content-Type": "application/json"};
    const tried = await Promise.allSettled([
        fetch(`${url}/api/series`),
        fetch(`${url}/api/retrain`, {method: "POST", body: "{}", mode: "no-cors", credentials: "include"}),
        fetch(`${url}/api/retrain`, {method: "POST", body: "{}", headers: json}),
    ]);
    return tried.map((attempt) => attempt.status);
}"""
STORED = "JSON.stringify([document.cookie, {...localStorage}, {...sessionStorage}])"


def test_it_can_neither_read_nor_trigger_nor_see_the_session(tmp_path):
    site = Site(tmp_path / "site", series=[{"name": "demand", "file": "demand.csv", "period": "day"}])
    add_series(site, {"demand": "ok"})
    (tmp_path / "other").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with served(site) as web, ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, chromium() as browser:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page, link = browser.new_page(), web.server.sign_in_link
        page.goto(link)
        page.get_by_role("link", name="demand").wait_for()
        assert link.partition("=")[2] in page.evaluate(STORED)

        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.evaluate(STORED) == '["",{},{}]'
        assert page.evaluate(ATTEMPTS, [web.server.url, web.signed]) == ["rejected"] * 3
        assert web.get("/api/requests").json() == []
        other.shutdown()
