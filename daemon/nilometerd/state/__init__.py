"""The state: one SQLite file. Each module holds the queries of one table."""
