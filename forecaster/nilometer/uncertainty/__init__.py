"""Intervals and sample paths, bootstrapped from a model's out-of-sample errors."""
