"""A file's history, loaded into the place in InfluxDB that a series reads."""
