import pytest

from tests.support.daemon import Site, daily, lines
from tests.support.running import QUICK


@pytest.fixture
def site(tmp_path, database, proxy):
    """Readings up to 9 May 2024, behind a proxy that can fail."""
    database.write(lines(daily("2024-05-09")))
    return Site(tmp_path, database.settings | {"url": proxy.url}, [QUICK | {"unit": "m3"}])
