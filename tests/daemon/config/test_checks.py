import pytest

from nilometer.errors import ConfigError
from nilometerd.config import verify
from tests.support.influx import make_certificate

NAIVE = "model: naive\n"


@pytest.mark.parametrize(
    "place", ["country: NO", "country: it\nregion: fe", "country: UK", "country: DE\nregion: Bayern"]
)
def test_a_sound_config_passes(config_with, place):
    assert verify(config_with(place, NAIVE)) is None


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"top": "country: Italy"}, "line 12: country: .*Did you mean IT"),
        ({"top": "country: IT", "series": "country: XX"}, "line 12: series.demand.country: .*ISO code"),
        ({"top": "country: CH\nregion: QQ"}, "line 13: region: .*Choose one of .*ZH"),
        ({"series": "model_options: {depth: 3}"}, "line 12: series.demand.model_options: .*depth"),
        ({"influxdb": "token_file: absent"}, "line 5: influxdb.token_file: Cannot read"),
        ({"influxdb": "username: me"}, "NILOMETER_INFLUXDB_PASSWORD"),
        ({"influxdb": "ca_file: absent"}, "influxdb.ca_file: There is no file"),
        ({"top": "state_dir: nilometer.yaml"}, "state_dir: .*is a file"),
        ({"top": "tls: {cert_file: nilometer.yaml, key_file: nilometer.yaml}"}, "tls: .*PEM"),
    ],
)
def test_what_loading_lets_through_is_caught(config_with, extra, message):
    config = config_with(**extra | {"series": NAIVE + extra.get("series", "")})
    with pytest.raises(ConfigError, match=message):
        verify(config)


def test_a_missing_source_file_stops_the_daemon_but_not_status(config_with):
    config = config_with("  - {name: inflow, file: absent.csv, period: month, model: naive}", NAIVE)
    with pytest.raises(ConfigError, match=r"line 12: series.inflow.file: There is no file .*absent.csv"):
        verify(config)


def test_a_certificate_with_its_key_passes(config_with, tmp_path):
    make_certificate(tmp_path)
    assert verify(config_with("tls: {cert_file: cert.pem, key_file: key.pem}", NAIVE)) is None


def test_a_secret_comes_from_its_file_else_systemd_else_the_environment(config_with, tmp_path, monkeypatch):
    influxdb = config_with().influxdb
    assert influxdb.secret() is None
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("NILOMETER_INFLUXDB_TOKEN", "from-environment")
    assert influxdb.secret() == "from-environment"
    (tmp_path / "influxdb-token").write_text("from-systemd\n")
    assert influxdb.secret() == "from-systemd"
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom-file \r\n")
    config = config_with(influxdb="token_file: token")
    assert config.influxdb.secret() == "from-file"
    assert "from-file" not in repr(config) + config.model_dump_json()


@pytest.mark.parametrize("content", [b"", b"hunter2\nhunter2", b"hunter2\xff"])
def test_a_spoilt_secret_is_refused_and_not_repeated(config_with, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(ConfigError) as raised:
        config_with(influxdb="token_file: token").influxdb.secret()
    assert "hunter2" not in str(raised.value)
