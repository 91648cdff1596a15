"""The progress bar."""

from nilometer.progress import silent
from nilometerd.cli.progress import progress_bar


def test_a_closed_stderr_gets_no_bar(monkeypatch):
    monkeypatch.setattr("sys.stderr", None)
    with progress_bar("Tuning") as progress:
        assert progress is silent
