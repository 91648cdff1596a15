"""Nilometer beside its peers, on the same cores in the same run. See docs/speed.md."""
