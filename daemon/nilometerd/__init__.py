"""The daemon and command line around the `nilometer` forecaster."""
