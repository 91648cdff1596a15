"""The state folder under the real process: a full disk, damage, permissions, backup and restore."""

import os
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from nilometerd.state import database as state
from nilometerd.state import versions
from tests.support.daemon import COMMAND, Site, daily, lines
from tests.support.influx import program
from tests.support.running import QUICK, Daemon, forecasts, once

NOW = "2024-05-10 01:00"


@pytest.fixture
def site(tmp_path, database):
    database.write(lines(daily("2024-05-12")))
    return Site(tmp_path, database.settings, [QUICK])


def test_a_full_disk_is_named_and_work_resumes_when_there_is_room(site, database):
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        # No file may grow, as on a full disk. The log is far below the limit.
        limit = (site.state_dir / "state.db-wal").stat().st_size // 2
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        daemon.set_clock("2024-05-11 01:00")
        daemon.says("Check that the disk has room")
        assert len(forecasts(database)) == 7
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        daemon.says("Cycles are running again")
        daemon.rest()
    assert len(forecasts(database)) == 14
    assert "Traceback" not in daemon.log
    assert not list(site.state_dir.glob("*damaged*"))


@pytest.mark.parametrize("part", ["file", "row", "old row"])
def test_the_daemon_gets_over_damage(site, database, part):
    once(site, "2024-05-09 01:00")
    path = site.state_dir / "state.db"
    if part == "file":
        path.write_bytes(b"not a database" * 1000)
    else:
        with closing(sqlite3.connect(path)) as db:
            column = "series SET summary" if part == "row" else "versions SET facts"
            db.executescript(f"UPDATE {column} = '{{'")
    with Daemon(site, NOW) as daemon:
        daemon.rest()
    (kept,) = site.state_dir.glob("state.db.damaged-*")
    assert str(kept) in daemon.log
    assert "Traceback" not in daemon.log
    assert len(forecasts(database)) == 14


def test_a_newer_releases_state_is_refused_untouched(site):
    once(site, NOW)
    with site.stored() as (db, _):
        db.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in site.state_dir.iterdir()}
    for command in (["run"], ["backup", site.folder / "copy.db"]):
        assert "from a newer release" in site.command(*command, expect=1).stderr
    assert {path: path.read_bytes() for path in site.state_dir.iterdir()} == before


def test_a_state_that_cannot_be_written_is_refused_at_the_start(site):
    once(site, NOW)
    (site.state_dir / "state.db").chmod(0o440)
    bound = [program("setpriv", "util-linux"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run(
        [*bound, *COMMAND, "run", "--config", site.path], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert "Let this user read and write" in done.stderr


def test_what_root_makes_in_the_state_folder_belongs_to_its_owner(site):
    owner = (54321, 54321) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    site.state_dir.mkdir()
    os.chown(site.state_dir, *owner)
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        found = {path.name: path.stat() for path in site.state_dir.iterdir()}
    assert {"state.db", "state.db-wal", "lock", "token"} <= found.keys()
    assert {(one.st_uid, one.st_gid, one.st_mode & 0o647) for one in found.values()} == {(*owner, 0o640)}


def test_a_backup_made_while_running_restores_even_beside_a_killed_daemons_journal(site, database):
    copy = site.folder / "copy.db"
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        daemon.api.post("retrain", series=[])
        daemon.rest()
        site.command("backup", copy)
        daemon.go_to("2024-05-11 01:00")
        daemon.go_to("2024-05-12 01:00")
        daemon.kill()
        before = forecasts(database)
        shutil.copy(copy, site.state_dir / "state.db")
        assert [issue.origin for issue in site.issues()] == [19853]
        daemon.start()
        daemon.rest()
        assert before.items() <= (before := forecasts(database)).items()
        daemon.go_to("2024-05-13 01:00")
        daemon.kill()
    assert len(forecasts(database)) == len(before) + 7
    assert site.issues()[-1].origin == 19856
    with site.stored() as (db, row):
        assert [version.trigger for version in versions.of(db, row)] == ["operator", "first"]
    assert "damaged" not in site.log


def test_a_backup_that_fails_says_why_and_spares_the_last_one(site):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    once(site, NOW)
    copy = site.folder / "backups" / "copy.db"
    assert "backups exists" in site.command("backup", copy, expect=1).stderr
    copy.parent.mkdir()
    copy.write_text("the last one")
    assert "has room" in site.command("backup", copy, expect=1, preexec_fn=small_disk).stderr
    assert [path.read_text() for path in copy.parent.iterdir()] == ["the last one"]


@pytest.mark.parametrize("mishap", ["deleted", "replaced"])
def test_a_state_file_that_is_swapped_under_the_daemon_is_opened_anew(site, database, mishap):
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        state.back_up(site.state_dir, copy := site.folder / "copy.db")
        daemon.go_to("2024-05-11 01:00")
        before, path = forecasts(database), site.state_dir / "state.db"
        path.unlink() if mishap == "deleted" else copy.replace(path)
        daemon.says("is opened anew")
        daemon.go_to("2024-05-12 01:00")
        assert daemon.api.get("series")["series"][0]["next"]["date"] == "2024-05-12"
    assert before.items() < forecasts(database).items()
    assert "Error" not in daemon.log


def test_a_daemon_whose_folder_is_deleted_ends_so_that_it_is_restarted(site):
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        site.state_dir.rename(site.folder / "gone")
        daemon.process.join(20)
        assert daemon.process.exitcode == 1
    assert "was deleted" in daemon.log
