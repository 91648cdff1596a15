-- Periods are numbered from 1970-01-01. Columns ending in _s are epoch seconds.
-- Some values are large, and without a rowid SQLite would read them to compare a key.
CREATE TABLE meta (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);

-- How a series' numbers are to be read. Issues keep the definition that they were made under.
CREATE TABLE definitions (
    readings_key TEXT PRIMARY KEY,
    period TEXT NOT NULL,
    timezone TEXT NOT NULL,
    day_start TEXT NOT NULL,
    unit TEXT
) WITHOUT ROWID;

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    series_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    tags TEXT NOT NULL,
    readings_key TEXT NOT NULL REFERENCES definitions,
    active INTEGER NOT NULL,
    status TEXT NOT NULL,
    detail TEXT NOT NULL,
    summary TEXT
);

-- These list a large fleet without reading its summaries.
CREATE INDEX series_by_status ON series (status, series_id, tags, active) WHERE active;
CREATE INDEX series_by_name ON series (name, series_id, active) WHERE active;

-- One row for each way a series has been defined, so that undoing an edit brings its window back.
-- `ledger` is its packed checkpoint.
CREATE TABLE windows (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    readings_key TEXT NOT NULL,
    updated_s INTEGER NOT NULL,
    ledger BLOB NOT NULL,
    UNIQUE (readings_key, series)
);

CREATE INDEX windows_by_series ON windows (series);

CREATE TABLE engines (
    window INTEGER PRIMARY KEY REFERENCES windows ON DELETE CASCADE,
    state BLOB NOT NULL
);

-- The part of an engine's state that seldom changes, such as its coefficients. Formats 1 to 3 kept it with the rest.
CREATE TABLE fits (
    window INTEGER PRIMARY KEY REFERENCES windows ON DELETE CASCADE,
    fit BLOB NOT NULL
);

-- `fields` and `numbers` are as in issue_packing.py.
CREATE TABLE issues (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    origin INTEGER NOT NULL,
    period TEXT NOT NULL,
    start_s INTEGER NOT NULL,
    readings_key TEXT NOT NULL REFERENCES definitions,
    revision INTEGER NOT NULL,
    issued_s INTEGER NOT NULL,
    reason TEXT NOT NULL,
    model TEXT NOT NULL,
    data_age INTEGER NOT NULL,
    of_record INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    fields TEXT NOT NULL,
    numbers BLOB NOT NULL,
    UNIQUE (series, period, origin, revision)
);

-- The few of an hourly series' issues that have yet to be cut down or dropped. Formats 1 to 3 spelt out "total".
CREATE INDEX issues_to_abridge ON issues (series, origin, of_record, horizon)
    WHERE period = 'hour' AND (horizon > 1 OR NOT of_record OR instr(fields, 'Σ') OR instr(fields, '"total"'));

-- No issue of the series is dated later.
CREATE TABLE latest_issues (
    series INTEGER PRIMARY KEY REFERENCES series ON DELETE CASCADE,
    issued_s INTEGER NOT NULL
);
CREATE TRIGGER note_latest_issue AFTER INSERT ON issues BEGIN
    INSERT INTO latest_issues VALUES (new.series, new.issued_s)
        ON CONFLICT (series) DO UPDATE SET issued_s = new.issued_s WHERE issued_s < new.issued_s;
END;

CREATE TABLE versions (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    number INTEGER NOT NULL,
    created_s INTEGER NOT NULL,
    facts TEXT NOT NULL,
    PRIMARY KEY (series, number)
);

CREATE TABLE events (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    time_s INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX events_by_series ON events (series, time_s);

-- `made_s` is null until the cycle has taken up the request that came with it.
CREATE TABLE adjustments (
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
);

-- A row holds an issue, or else a packed and compressed `Changes`. One that was refused says why.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    created_s INTEGER NOT NULL,
    issue INTEGER UNIQUE REFERENCES issues ON DELETE CASCADE,
    changes BLOB,
    refused TEXT
);

CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    force INTEGER NOT NULL,
    version INTEGER,
    created_s INTEGER NOT NULL
);

CREATE TABLE request_items (
    request INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    state TEXT NOT NULL DEFAULT 'queued',
    progress REAL NOT NULL DEFAULT 0,
    outcome TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (request, series)
);
CREATE INDEX open_items ON request_items (series, request, state) WHERE state IN ('queued', 'running');
CREATE INDEX open_requests ON request_items (request, state) WHERE state IN ('queued', 'running');
CREATE INDEX queued_items ON request_items (series, state) WHERE state = 'queued';
