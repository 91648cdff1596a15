"""Brief runs of the trials in benchmarks/crashes.py and benchmarks/soak.py."""

from tests.support.trials import FAULTS, crash, is_flat, soak


def test_kills_at_random_moments_change_no_forecast(tmp_path, influx_server, database):
    calm = influx_server.create_database(f"{database.name}_calm")
    counts = crash(tmp_path, calm, database, kills=8)
    calm.drop()
    assert counts["of which reissued"] > 0
    assert [fault for fault in FAULTS if counts[fault]] == []


def test_memory_threads_and_open_files_stay_flat(tmp_path, database):
    samples = list(soak(tmp_path, database, 120, samples=4))
    assert is_flat(samples), samples
