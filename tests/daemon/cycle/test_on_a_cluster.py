"""A cycle's forecasts on a real Dask cluster, which loses a worker and then goes away."""

import os
import signal
from functools import partial

from distributed import Client

from nilometerd.cycle import batch, compute, read
from nilometerd.state import checkpoints
from nilometerd.training import link
from nilometerd.training.cluster import Cluster
from tests.support.clusters import start_cluster
from tests.support.daemon import FLOW, Site, daily, lines
from tests.support.running import Clock, forecasts, worker

ZONES = 7


def test_the_same_is_issued_whatever_becomes_of_the_cluster(
    tmp_path, database, influx_server, monkeypatch, caplog
):
    for zone in range(ZONES):
        database.write(lines(daily("2024-05-14", seed=zone), f"flow,zone={zone}"))
    database.write(lines(daily("2020-01-01"), "flow,zone=dead"))
    monkeypatch.setattr(read, "batches", partial(batch.batches, size=2))
    stepped_here, real_advance, real_submit = [], compute.advance, Cluster.submit_first
    monkeypatch.setattr(
        compute, "advance", lambda *given: stepped_here.extend(given[1]) or real_advance(*given)
    )

    def run(name, address, days):
        """Each day's `mishap` comes once its second batch is on the cluster. Gives the steps done here each day."""
        output = influx_server.create_database(f"{database.name}_{name}")
        settings, entry = database.settings | {"output_database": output.name}, FLOW | {"group_by": ["zone"]}
        site, counts = Site(tmp_path / name, settings, [entry], dask_scheduler=address), []
        with worker(site, clock := Clock("2024-05-10 03:00")) as working:
            for mishap in days:
                mishaps = iter([None, mishap])

                def submit(cluster, work, mishaps=mishaps):
                    ready = real_submit(cluster, work)
                    (next(mishaps, None) or bool)()
                    return ready

                monkeypatch.setattr(Cluster, "submit_first", submit)
                stepped_here.clear()
                working.cycle()
                counts.append(len(stepped_here))
                clock.now_s += 86_400
            rows = sorted(working.fleet.series.values())
            engines = [checkpoints._PACKER.pack(checkpoints.load(working.db, row, 0).engine) for row in rows]
        issued = [[one._replace(id=0) for one in site.issues(row.series_id)] for row in rows]
        points = forecasts(output)
        output.drop()
        return counts, (rows, engines, issued, points)

    _, expected = run("local", None, [None] * 4)
    with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:

        def kill():
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

        def vanish():
            assert "cannot be used" not in caplog.text
            monkeypatch.setattr(link, "PATIENCE_S", 2.0)
            client.close()
            cluster.close()

        counts, found = run("cluster", cluster.scheduler_address, [None, None, kill, vanish])
    assert counts[:3] == [0, 0, 0] and counts[3] >= ZONES - 4
    assert caplog.text.count("and forecasting too") == 1
    assert found == expected
    assert len(found[-1]) == 4 * ZONES * 7
