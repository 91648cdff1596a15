"""What is written to InfluxDB, and how it gets there."""
