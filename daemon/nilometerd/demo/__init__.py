"""The real daemon on bundled real data, by a clock of its own."""
