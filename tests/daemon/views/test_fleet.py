"""Pages, counts and searches of a fleet agree with going through all its series."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilometerd import statuses
from nilometerd.state import database, series
from nilometerd.views import fleet
from tests.support.daemon import Site
from tests.support.web import add_series

STATUSES = ("ok", "late", "ok", "burst", "no data", "ok", "stale")
NOW_S = 20_000 * 86_400


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("fleet"))
    add_series(
        site, {f"demand/{('Z', 'é', chr(34))[n % 3]}{n}": STATUSES[n % len(STATUSES)] for n in range(40)}
    )
    with closing(database.connect(site.state_dir)) as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(series, "_PER_PAGE", 3)
        patch.setattr(fleet, "_ROWS_AT_A_TIME", 7)
        for one in series.active(db):
            if one.status == "burst":
                found = {"burst": 'Its "conditions": {}', "late": "Late."}
                series.save(
                    db, one._replace(summary=replace(one.summary, mae=float("nan"), conditions=found))
                )
        series.displayed_as(db, series.numbered(db, 1), "Old Town")
        series.save(db, series.numbered(db, 3)._replace(active=False))
        yield db


@given(
    st.sampled_from(["", "1", "/e", "z1", '"', "town", "nowhere"]),
    st.sampled_from(["", *STATUSES]),
    st.integers(0, 45),
    st.none() | st.integers(0, 45),
)
def test_a_page_is_that_of_the_whole_list(db, search, status, offset, limit):
    every = sorted(series.active(db), key=lambda one: -statuses.RANK[one.status])
    found = [one for one in every if search in f"{one.series_id} {one.label}".lower().replace("é", "e")]
    applying = {one.series_id: {one.status, *statuses.current(one)} for one in found}
    matched = [name for name, own in applying.items() if not status or status in own]
    about = fleet.daemon(db, "UTC", NOW_S)
    page = fleet.fleet(db, about, search, status, offset, limit)
    assert [row["series_id"] for row in page["series"]] == matched[offset:][:limit]
    assert (page["total"], page["found"], page["matched"]) == (39, len(found), len(matched))
    counts = {name: sum(name in own for own in applying.values()) for name in STATUSES}
    assert page["conditions"] == {name: count for name, count in counts.items() if count}
    whole = json.loads(b"".join(fleet.as_json(db, about, search, status)))
    assert whole == fleet.fleet(db, about, search, status)
