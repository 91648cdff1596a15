"""The places that readings come from and output goes to. Each is a `Source`, a `Sink` or both."""
