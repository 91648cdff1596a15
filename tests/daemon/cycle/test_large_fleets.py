"""What only a large fleet meets: shares, writes ahead of the poll's end, and InfluxDB's limits on series."""

from concurrent.futures import wait
from functools import partial

import pandas as pd
import pytest

from nilometerd.config import load
from nilometerd.connectors.influx import Influx, limits, shares
from nilometerd.cycle import batch, read
from nilometerd.cycle.batch import SERIES_PER_BATCH
from nilometerd.cycle.deliver import Delivery
from nilometerd.ingest import SeriesReader
from nilometerd.ingest import reader as reader_module
from nilometerd.ingest.summaries import fingerprints
from nilometerd.state import health
from tests.support.daemon import Site, daily, lines
from tests.support.influx import InfluxServer
from tests.support.recipients import Webhook
from tests.support.running import QUICK, Clock, forecasts, once, worker

NOW = "2024-05-10 01:00"
NOW_S = int(pd.Timestamp(NOW).timestamp())
ZONES = QUICK | {"group_by": ["zone"]}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(read, "batches", partial(batch.batches, size=2))
    monkeypatch.setattr("nilometerd.cycle.worker.SERIES_PER_BATCH", 2)


def write_zones(database, count, last="2024-05-09", days=30):
    readings = lines(daily(last, days), "flow,zone={}")
    database.write(line.format(zone) for zone in range(count) for line in readings)


def test_a_fleet_that_is_read_in_shares_gives_the_same(tmp_path, database, monkeypatch):
    for zone in range(7):
        key = f"district={zone % 2},zone=it's\\ {zone}"
        database.write(lines(daily("2024-05-09", 40, zone), f"flow,{key}"))
        database.write(lines(daily("2024-05-09", 40, zone + 9), f"heat,{key}"))
    database.write(lines(daily("2023-01-01", 40), "flow,district=0,zone=dead"))
    database.write(lines(daily("2024-05-09", 40), "flow,district=1"))
    database.write(lines(daily("2022-01-01", 40), "old,district=0,zone=only\\ old"))
    entry = QUICK | {
        "group_by": ["district", "zone"],
        "history": [{"measurement": "old", "field": "m3"}],
        "covariates": {"heat": {"measurement": "heat", "field": "m3", "group_by": ["zone"]}},
    }
    config = load(Site(tmp_path, database.settings, [entry]).path)

    def seen(**keys):
        with Influx(config.influxdb) as influx:
            found = list(
                SeriesReader(config, config.series[0], influx).read(NOW_S, 0, maybe_large=True, **keys)
            )
        assert len(found) == len({one.series_id for one in found})
        return {
            one.series_id: (one.digest, one.window.values.tobytes(), one.window.covariates.tobytes())
            for one in found
        }

    whole = seen()
    monkeypatch.setattr(shares, "VALUES_PER_SHARE", 3)
    monkeypatch.setattr(reader_module, "GROUPS_PER_QUERY", 3)
    assert len(whole) == 10
    assert seen() == seen(only=list(whole)) == whole
    first, *others = whole
    assert list(seen(known={one: whole[one][0] for one in others})) == [first]


def test_meters_with_odd_names_are_read_and_never_make_a_query_of_the_whole_fleet(
    tmp_path, database, monkeypatch
):
    odd = [b"Z\xfcrich", b"Gen\xe8ve", b"a\r", b"a\tb", "a\N{NO-BREAK SPACE}b".encode()]
    readings = "\n".join(lines(daily("2024-05-09", 20), "flow,zone=@")).encode()
    with database.client() as influx:
        for zone in (*odd, *(b"%d" % number for number in range(6))):
            influx.write(database.name, readings.replace(b"@", zone))
    config, answered, real = load(Site(tmp_path, database.settings, [ZONES]).path), [], Influx.chunks

    def chunks(influx, statement, *rest):
        answered.append(len(found := list(real(influx, statement, *rest))))
        return iter(found)

    monkeypatch.setattr(Influx, "chunks", chunks)
    monkeypatch.setattr(shares, "VALUES_PER_SHARE", 3)
    with Influx(config.influxdb) as influx:
        reader = SeriesReader(config, config.series[0], influx)
        ids = [one.series_id for one in reader.read(NOW_S, 0, maybe_large=True)]
        assert len(ids) == len(set(ids)) == 11
        for series_id in ids:
            assert [one.series_id for one in reader.read(NOW_S, 0, only=[series_id])] == [series_id]
        taken = [fingerprints(reader, [one], [(0, NOW_S)])[one][0] for one in ids]
    assert len(set(taken)) == 1
    assert max(answered) <= 3


def test_revisions_are_found_share_by_share_after_a_lost_state(tmp_path, database, monkeypatch):
    monkeypatch.setattr(shares, "VALUES_PER_SHARE", 2)
    write_zones(database, 5)
    assert once(Site(tmp_path / "lost", database.settings, [ZONES]), NOW) == []
    before = forecasts(database)
    assert once(Site(tmp_path / "new", database.settings, [ZONES]), "2024-05-10 03:00") == []
    assert forecasts(database) == before
    assert len(before) == 5 * 7


def test_the_first_week_reads_no_history_twice_yet_finds_two_old_days_swapped(
    tmp_path, database, monkeypatch
):
    readings = daily("2024-05-20", 200)
    database.write(line for zone in range(12) for line in lines(readings, f"flow,zone={zone}"))
    reread, real = [], read.Poller._fetch

    def fetch(poller, *arguments, only=None, **options):
        reread.extend(only or ())
        return real(poller, *arguments, only=only, **options)

    monkeypatch.setattr(read.Poller, "_fetch", fetch)
    with worker(Site(tmp_path, database.settings, [ZONES]), clock := Clock(NOW)) as working:
        working.cycle()
        database.write(lines(readings[20:22].set_axis(readings.index[21:19:-1]), "flow,zone=3"))
        for _ in range(6):
            clock.now_s += 86_400
            working.cycle()
    assert reread == ["demand/3"]


def test_a_write_that_fails_in_the_middle_of_a_poll_loses_nothing(tmp_path, database, proxy):
    count = 2 * SERIES_PER_BATCH + 1
    write_zones(database, count, "2024-05-10", 15)
    site = Site(tmp_path, database.settings | {"url": proxy.url}, [ZONES])
    with worker(site, clock := Clock(NOW)) as working:
        working.cycle()
        proxy.fail("503", only="/write", times=1)
        clock.set("2024-05-11 01:00")
        working.cycle()
        assert working.health.undelivered and "Output waits" in working.undone()[0]
        clock.now_s += 10
        working.cycle()
        assert working.undone() == []
    assert len(forecasts(database)) == 2 * count * 7


@pytest.mark.usefixtures("small_batches")
def test_an_output_that_is_made_anew_during_the_first_poll_is_refilled(
    tmp_path, database, influx_server, monkeypatch
):
    write_zones(database, 12)
    output, real, dropped = influx_server.create_database(f"{database.name}_out"), Delivery.send_ahead, []

    def send_ahead(delivery, now_s):
        real(delivery, now_s)
        delivery._await_write()
        if not dropped and forecasts(output):
            output.drop()
            dropped.append(influx_server.create_database(output.name))

    monkeypatch.setattr(Delivery, "send_ahead", send_ahead)
    monkeypatch.setattr("nilometerd.training.trainer.wait", lambda futures, _: wait(futures))
    assert once(Site(tmp_path, database.settings | {"output_database": output.name}, [ZONES]), NOW) == []
    assert dropped and len(forecasts(output)) == 12 * 7
    readings = output.query("SELECT * FROM forecast_reading")
    assert len({(point["series_id"], point["time"]) for point in readings}) == 12 * 30
    output.drop()


@pytest.mark.parametrize(
    ("limit", "value", "said", "shown"),
    [
        ("DATA_MAX_SERIES_PER_DATABASE", 100, "is set to allow 100.", "makes 221 InfluxDB series"),
        ("DATA_MAX_VALUES_PER_TAG", 15, "has 16 values", "has 20 values"),
    ],
)
def test_a_limit_on_series_is_announced_first_and_loses_nothing(tmp_path, caplog, limit, value, said, shown):
    with InfluxServer(tmp_path / "influxd", **{limit: value}) as server, Webhook() as hook:
        database, output = server.create_database("water"), server.create_database("output")
        readings = lines(daily("2024-05-09", 30), "flow,a={},b={}")
        (tmp_path / "urls").write_text(hook.url)
        settings, entry = database.settings | {"output_database": "output"}, QUICK | {"group_by": ["a", "b"]}
        site = Site(tmp_path, settings, [entry], notify={"urls_file": "urls"})
        with worker(site, clock := Clock(NOW)) as working:
            for zones in (range(16), range(16, 20), ()):
                for zone in zones:
                    database.write(line.format(*divmod(zone, 5)) for line in readings)
                working.cycle()
                working.finish_sending(30)
                clock.now_s += 1000
            assert shown in health.load(working.db).output_warning
            assert working.health.refused
            assert 0 <= caplog.text.index(said) < caplog.text.index("InfluxDB refused")
            assert "max-series-per-database = 0" in hook.received[0]["message"]
            server.stop()
            server._settings[limit] = 0
            server.start()
            clock.now_s += 3600
            working.cycle()
            working.finish_sending(30)
            assert (working.undone(), health.load(working.db).output_warning) == ([], None)
        assert hook.titles == ["InfluxDB needs room for more series"]
        assert len(forecasts(output)) == 20 * 7
        assert len(output.query("SELECT * FROM forecast_reading")) == 20 * 30


@pytest.mark.usefixtures("small_batches")
def test_a_fleet_that_outgrows_a_limit_within_its_first_cycle_is_warned_first(tmp_path, caplog):
    with InfluxServer(tmp_path / "influxd", DATA_MAX_SERIES_PER_DATABASE=400) as server:
        database = server.create_database("water")
        for zone in range(40):
            database.write(lines(daily("2024-05-09", 30), f"flow,zone={zone}"))
        once(Site(tmp_path, database.settings, [ZONES]), NOW)
    assert 0 <= caplog.text.find("is set to allow 400.") < caplog.text.find("InfluxDB refused")


def test_a_sign_in_that_may_not_ask_is_warned_of_the_default_limit_until_it_says_otherwise(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(limits.DEFAULTS, limits.SERIES, 100)
    with InfluxServer(tmp_path / "influxd", auth=True) as server:
        database = server.create_database("water")
        write_zones(database, 3)
        server.query("CREATE USER plain WITH PASSWORD 'words'")
        server.query("GRANT ALL ON water TO plain")
        monkeypatch.setenv("NILOMETER_INFLUXDB_PASSWORD", "words")
        warnings = []
        for more in ({}, {"warn_of_series_limit": False}):
            site = Site(tmp_path, database.settings | {"username": "plain"} | more, [ZONES])
            with worker(site, Clock(NOW)) as working:
                working.cycle()
                assert working.undone() == []
                warnings.append(working.health.output_warning)
    assert "by default allows 100" in warnings[0]
    assert warnings[1] is None


@pytest.mark.parametrize(("strangers", "warned"), [(70, False), (90, True)])
def test_other_programs_series_count_against_the_limit_and_the_output_counts_once(
    tmp_path, strangers, warned
):
    with InfluxServer(tmp_path / "influxd", DATA_MAX_SERIES_PER_DATABASE=200) as server:
        database = server.create_database("water")
        write_zones(database, 3, days=10)  # InfluxDB counts each line of a new series in a write as one.
        database.write(f"forecast_weather,site={n} t=1 {NOW_S}" for n in range(strangers))
        site = Site(tmp_path, database.settings, [ZONES])
        for _ in ("before any output", "with it"):
            assert ("is set to allow 200." in site.command("check").stdout) == warned
            assert once(site, NOW) == []


@pytest.mark.parametrize("policy", [None, "out"])
def test_the_output_of_a_former_name_counts_against_the_limit(tmp_path, policy):
    name = "Zürich's (m³/d) .*"
    with InfluxServer(tmp_path / "influxd", DATA_MAX_SERIES_PER_DATABASE=200) as server:
        database = server.create_database("water")
        server.create_policy("water", "out")
        write_zones(database, 3, days=10)
        database.write(f"forecast_weather,site={n} t=1 {NOW_S}" for n in range(70))
        settings = database.settings | {"output_retention_policy": policy}
        site = Site(tmp_path, settings, [ZONES | {"name": name}])
        assert once(site, NOW) == []
        assert "is set to allow 200." not in site.command("check").stdout
        site.configure(series=[ZONES | {"name": name[:-1]}])
        assert "is set to allow 200." in site.command("check").stdout
