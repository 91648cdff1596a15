"""The one engine that the daemon, `forecast`, `backtest` and the demo drive."""
