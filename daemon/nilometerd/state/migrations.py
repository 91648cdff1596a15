"""From each earlier format of the state to the next. Each runs within the transaction that raises the number."""

import zlib
from contextlib import suppress

from nilometerd.connectors.influx.format_1 import read_lines
from nilometerd.state import outbox
from nilometerd.state.database import Database


def _type_the_outbox(db: Database) -> None:
    """Format 1 queued line protocol. Its windows and models are converted as they are read."""
    db.execute("ALTER TABLE outbox RENAME COLUMN lines TO changes")
    issue_query = """SELECT issues.id FROM issues JOIN series ON series.id = series
        WHERE series_id = ? AND revision = ? AND issued_s = ?"""
    for (number,) in db.execute("SELECT id FROM outbox WHERE issue IS NULL").fetchall():
        query = "SELECT created_s, changes, refused FROM outbox WHERE id = ?"
        created_s, packed, refused = db.execute(query, (number,)).fetchone()
        # A damaged row stays, for `repair` to find and to keep a copy of.
        with suppress(zlib.error, TypeError):
            changes, issue_keys = read_lines(zlib.decompress(packed))
            for one in changes:
                outbox.add_changes(db, one, created_s, refused)
            for key in issue_keys:
                for (issue_id,) in db.execute(issue_query, key).fetchall():
                    outbox.add_issue(db, issue_id, created_s, refused)
            outbox.remove(db, [number])


def _add_adjustments(db: Database) -> None:
    db.execute(
        """CREATE TABLE adjustments (
            series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
            number INTEGER NOT NULL,
            period TEXT NOT NULL,
            "first" INTEGER NOT NULL,
            "last" INTEGER NOT NULL,
            end_s INTEGER NOT NULL,
            kind TEXT NOT NULL,
            amount REAL NOT NULL,
            unit TEXT,
            reason TEXT NOT NULL,
            "by" TEXT NOT NULL,
            made_s INTEGER,
            undone_s INTEGER,
            undone_by TEXT,
            PRIMARY KEY (series, number)
        )"""
    )


def _prepare_for_large_fleets(db: Database) -> None:
    """The issues are read twice and none is written, so a large state needs no more room.

    Issues keep their earlier packing until they are pruned, and windows and models until they are next saved.
    """
    for statement in (
        "ALTER TABLE meta RENAME TO old_meta",
        "CREATE TABLE meta (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)",
        "INSERT INTO meta SELECT key, value FROM old_meta",
        "DROP TABLE old_meta",
        """CREATE TABLE fits (
            window INTEGER PRIMARY KEY REFERENCES windows ON DELETE CASCADE,
            fit BLOB NOT NULL
        )""",
        """CREATE INDEX issues_to_abridge ON issues (series, origin, of_record, horizon) WHERE period = 'hour'
            AND (horizon > 1 OR NOT of_record OR instr(fields, 'Σ') OR instr(fields, '"total"'))""",
        """CREATE TABLE latest_issues (
            series INTEGER PRIMARY KEY REFERENCES series ON DELETE CASCADE,
            issued_s INTEGER NOT NULL
        )""",
        "INSERT INTO latest_issues SELECT id, (SELECT coalesce(max(issued_s), 0) FROM issues) FROM series",
        """CREATE TRIGGER note_latest_issue AFTER INSERT ON issues BEGIN
            INSERT INTO latest_issues VALUES (new.series, new.issued_s)
                ON CONFLICT (series) DO UPDATE SET issued_s = new.issued_s WHERE issued_s < new.issued_s;
        END""",
        "CREATE INDEX series_by_status ON series (status, series_id, tags, active) WHERE active",
        "CREATE INDEX series_by_name ON series (name, series_id, active) WHERE active",
        "CREATE INDEX open_requests ON request_items (request, state) WHERE state IN ('queued', 'running')",
        "CREATE INDEX queued_items ON request_items (series, state) WHERE state = 'queued'",
    ):
        db.execute(statement)


MIGRATIONS = {1: _type_the_outbox, 2: _add_adjustments, 3: _prepare_for_large_fleets}
