"""What all tests share: repeatable numbers, a real InfluxDB, and no silent skips in CI."""

import itertools
import os
import signal

# Before NumPy loads: one BLAS thread gives the same digits on any machine, as in the daemon.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import HealthCheck, settings

from nilometerd import kernel_cache
from tests.support.faults import FaultyProxy
from tests.support.imitations import TOKEN, imitation
from tests.support.influx import InfluxServer
from tests.support.own_server import OwnServer, given

# So that tests and the commands they start share compiled code, and none of it is stale.
kernel_cache.prepare(quiet=True)

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("repeatable")

_database_numbers = itertools.count()


@pytest.fixture(scope="session")
def influxd(tmp_path_factory):
    with InfluxServer(tmp_path_factory.mktemp("influxd")) as server:
        yield server


@pytest.fixture(scope="session")
def influx_server(request, tmp_path_factory):
    """The shared server: influxd, an imitation of a later version in front of it, or the user's own.

    A test that stops its server, or needs other settings, starts its own.
    """
    folder, version = tmp_path_factory.mktemp("server"), getattr(request, "param", None)
    if given("URL") and not version:
        with OwnServer.from_environment(folder) as server:
            yield server
    elif version := version or given("VERSION"):
        with (
            imitation(request.getfixturevalue("influxd").url, version) as later,
            OwnServer(folder, later.url, secret=TOKEN, imitation=later) as server,
        ):
            yield server
    else:
        yield request.getfixturevalue("influxd")


@pytest.fixture
def database(influx_server):
    """An empty database on the shared server."""
    created = influx_server.create_database(f"test_{next(_database_numbers)}")
    yield created
    created.drop()


def pytest_configure(config):
    config.addinivalue_line("markers", "shared_server: uses whichever InfluxDB the environment names")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        imitated = hasattr(item, "callspec") and item.callspec.params.get("influx_server")
        if "influx_server" in item.fixturenames and not imitated:
            item.add_marker("shared_server")


def _fail_if_skipped(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.fixture
def proxy(database):
    with FaultyProxy(database.url) as started:
        yield started
