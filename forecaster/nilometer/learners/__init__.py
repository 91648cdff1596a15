"""Regression learners, which know rows and targets but nothing of time series."""
