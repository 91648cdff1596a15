import pytest

from nilometerd.config import load

TOP = "timezone: Europe/Rome\ninfluxdb:\n  url: http://127.0.0.1:8086\n  database: water\n"
SERIES = (
    "series:\n  - name: demand\n    measurement: flow\n    field: m3\n    period: day\n    reading: total\n"
)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in (
        "STATE_DIRECTORY",
        "CREDENTIALS_DIRECTORY",
        "NILOMETER_INFLUXDB_TOKEN",
        "NILOMETER_INFLUXDB_PASSWORD",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def config_with(tmp_path):
    """Load ten sound lines with more: `influxdb` from line 5, then `series` and `top` from line 11."""

    def config_with(top="", series="", influxdb="", edit=lambda text: text):
        def indented(text, width):
            return "".join(" " * width + line + "\n" for line in text.splitlines())

        text = edit(TOP + indented(influxdb, 2) + SERIES + indented(series, 4) + indented(top, 0))
        (tmp_path / "nilometer.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "nilometer.yaml")

    return config_with
