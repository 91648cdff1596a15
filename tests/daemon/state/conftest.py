import pytest

from tests.support.daemon import Site, daily, lines
from tests.support.running import QUICK


@pytest.fixture
def site(tmp_path, database):
    database.write(lines(daily("2024-05-09")))
    return Site(tmp_path, database.settings | {"output_database": database.name}, [QUICK])
