"""The web server on a state of the test's own, with no cycle behind it, and a fleet to fill such a state."""

from contextlib import closing, contextmanager
from zoneinfo import ZoneInfo

import httpx

from nilometer.periods import DAY, Calendar
from nilometerd.config import load
from nilometerd.records import Series, Summary
from nilometerd.service import Service
from nilometerd.state import database, series
from nilometerd.web import address, tokens
from nilometerd.web.server import serve


def client_for(site, **options):
    """Without the token. Its `signed` has the headers that carry it."""
    host, port, fingerprint = address.find(site.state_dir)
    url = f"{'https' if fingerprint else 'http'}://{host}:{port}"
    client = httpx.Client(base_url=url, trust_env=False, timeout=60, **options)
    client.signed = {"Authorization": f"Bearer {tokens.read(site.state_dir)}"}
    return client


@contextmanager
def served(site, now_s=None, **options):
    site.state_dir.mkdir(exist_ok=True)
    database.connect(site.state_dir, create=True).close()
    service = Service(load(site.path)) if now_s is None else Service(load(site.path), lambda: now_s)
    with serve(service) as server, client_for(site, **options) as client:
        client.server = server
        yield client


def add_series(site, statuses, origin=20_000):
    """Rows alone, with no windows, from a map of series_id to status."""
    site.state_dir.mkdir(exist_ok=True)
    calendar = Calendar(DAY, ZoneInfo("UTC"))
    summary = Summary(origin, "auto", 0, [500.0, 490.0, 510.0, 480.0, 520.0], 1, skill=0.25)
    with closing(database.connect(site.state_dir, create=True)) as db, database.transaction(db):
        series.define(db, "key", calendar, "m3")
        for series_id, status in statuses.items():
            name, _, zone = series_id.partition("/")
            row = Series(series_id, name, {"zone": zone} if zone else {}, calendar, "m3", "key")
            detail = "" if status == "ok" else f"It is {status}."
            series.save(
                db,
                row._replace(status=status, detail=detail, summary=None if status == "no data" else summary),
            )
