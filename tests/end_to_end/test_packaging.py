"""The built wheel works away from the checkout, and the two packages keep to their own sides."""

import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_and_runs_the_demo(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for source_root in (ROOT / "forecaster", ROOT / "daemon"):
        files = (
            path for path in source_root.rglob("*") if path.is_file() and "__pycache__" not in path.parts
        )
        assert [
            path for path in files if not (tmp_path / "site" / path.relative_to(source_root)).exists()
        ] == []
    script = "import sys, nilometerd.cli as cli; print(cli.__file__, file=sys.stderr); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", script, "demo", "--once"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr.startswith(str(tmp_path / "site"))
    assert "L/s" in done.stdout


def test_the_forecaster_has_no_clock_network_database_or_log():
    barred = {"nilometerd", "time", "logging", "sqlite3", "socket", "urllib", "urllib3", "influxdb_client"}
    for path in (ROOT / "forecaster").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [alias.name for alias in node.names]
                )
                assert not barred & {name.partition(".")[0] for name in names}, path
