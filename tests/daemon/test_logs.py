import os
import subprocess
import sys

SCRIPT = r"""
import logging
from nilometerd.logs import start_logging
start_logging()
name = "north\n<3>forged\x1b[2J\u2028"
logging.getLogger("nilometerd").warning("%s is late", name, exc_info=ValueError(name))
"""


def logged(tmp_path, stream):
    path = tmp_path / "log"
    with path.open("w") as log:
        found = path.stat()
        environment = os.environ | {"JOURNAL_STREAM": stream.format(found.st_dev, found.st_ino)}
        subprocess.run([sys.executable, "-c", SCRIPT], stderr=log, env=environment, check=True)
    return path.read_text().splitlines()


def test_every_line_in_the_journal_has_its_own_priority(tmp_path):
    first, *traceback = logged(tmp_path, "{}:{}")
    assert first == r"<4>north <3>forged\x1b[2J\u2028 is late"
    assert [line[:7] for line in traceback] == ["<4>  | "] * 2


def test_a_terminal_that_inherited_the_journals_variable_gets_the_time(tmp_path):
    assert logged(tmp_path, "1:2")[0][19:].startswith(" Warning: north")
