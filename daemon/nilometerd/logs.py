"""Log lines on stderr. Under systemd they carry their priority and leave the time to the journal."""

import logging
import os

_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}
_VISIBLE = {code: f"\\x{code:02x}" for code in (*range(32), 127)}


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # A tag value may hold a newline, which must not pass for a log line of its own.
        message = record.message.replace("\n", " ").translate(_VISIBLE)
        if "JOURNAL_STREAM" in os.environ:
            return f"<{_PRIORITIES.get(record.levelno, 7)}>{message}"
        level = "" if record.levelno == logging.INFO else f"{record.levelname.capitalize()}: "
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {level}{message}"


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("nilometerd").setLevel(level)
