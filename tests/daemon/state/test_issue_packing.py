import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilometer.columns import COLUMNS, MODEL_COLUMNS, TOTAL_COLUMNS
from nilometer.day_outlook import DayOutlook
from nilometer.precision import issued_decimals
from nilometerd.records import Issue, Note
from nilometerd.state import issues
from nilometerd.state.database import transaction
from nilometerd.state.issue_packing import packed, unpacked

ANY = st.floats() | st.integers(-(10**9), 10**9).map(lambda whole: whole / 1000) | st.just(0.0)
LEADS = ("from_recent", "from_weather", "from_elsewhere", "capacity_chance", "estimated_share")


@st.composite
def any_issue(draw):
    horizon = draw(st.integers(1, 9))
    row = st.lists(ANY, min_size=horizon, max_size=horizon)
    rounded = st.lists(
        st.integers(0, 10**8).map(lambda whole: whole / 100), min_size=horizon, max_size=horizon
    )
    names = [*COLUMNS, *draw(st.lists(st.sampled_from(LEADS), unique=True))]
    names += draw(st.sampled_from([(), MODEL_COLUMNS]))
    overall = draw(st.sampled_from([(), TOTAL_COLUMNS, ("capacity",), (*TOTAL_COLUMNS, "leads_written")]))
    five, whole = st.lists(ANY, min_size=5, max_size=5), st.integers(0, 10**6)
    day = st.builds(DayOutlook, whole, st.booleans(), whole, whole, whole, whole, ANY, five, five)
    leads, totals = {name: draw(row | rounded) for name in names}, {name: draw(ANY) for name in overall}
    return Issue(0, 0, 0, "first", "auto", 0, True, leads, totals)._replace(
        days=tuple(draw(st.lists(day, max_size=2))),
        notes=tuple(draw(st.lists(st.builds(Note, whole, whole, st.text()), max_size=2))),
    )


@given(st.lists(any_issue(), max_size=3))
def test_any_issues_come_back_exactly_however_they_are_batched(some):
    batch = some + [one._replace(leads={name: row[::-1] for name, row in one.leads.items()}) for one in some]
    rows = packed(batch)
    assert rows == [packed([one])[0] for one in batch]
    back = [one._replace(**rest) for one, rest in zip(batch, unpacked(rows), strict=True)]
    assert repr(back).replace("-0.0", "0.0") == repr(batch).replace("-0.0", "0.0")


@pytest.mark.parametrize(
    ("first", "decimals"),
    [(498.5, 5), (0.0123, 9), (-12.0, 6), (3e11, 0), (1e-300, 22), (0, 22), (math.nan, 22)],
)
def test_amounts_keep_eight_digits(first, decimals):
    assert issued_decimals(first) == decimals


def test_a_day_of_a_series_takes_under_a_third_of_a_kilobyte(site):
    site.configure(series=[site.settings["series"][0] | {"model": "auto"}], country="IT")
    assert site.cycle("2024-05-09 01:00") == []
    (real,) = site.issues()
    assert len(real.leads) >= len(COLUMNS) + 2
    parts = np.sum([row for name, row in real.leads.items() if name.startswith("from_")], axis=0)
    np.testing.assert_allclose(parts, real.leads["forecast"], rtol=1e-6)
    with site.stored() as (db, series), transaction(db):
        (before,) = db.execute("PRAGMA page_count").fetchone()
        for later in range(1, 801):
            issues.add(db, series, real._replace(origin=real.origin + later))
        (after,), (size,) = (db.execute(f"PRAGMA {name}").fetchone() for name in ("page_count", "page_size"))
    assert (after - before) * size / 800 < 300
