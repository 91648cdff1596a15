import socket
import ssl
import stat
from contextlib import ExitStack

import pytest

from nilometer.errors import ConfigError, NilometerError
from nilometerd.config import load, verify
from nilometerd.web import address, connections, tokens
from nilometerd.web.client import Client, NoAnswerError, listening
from tests.support.daemon import Site
from tests.support.influx import make_certificate
from tests.support.web import served


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, series=[{"name": "demand", "file": "demand.csv", "period": "day"}])


def test_the_token_is_made_once_for_user_and_group(site):
    with served(site) as first:
        path = site.state_dir / "token"
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o644)
    with served(site) as second:
        assert second.signed == first.signed
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_an_empty_token_is_replaced_and_a_short_one_refused(tmp_path):
    (tmp_path / "token").write_text("")
    assert len(tokens.ensure(tmp_path)) >= 43
    (tmp_path / "token").write_text("pumphouse\n")
    with pytest.raises(NilometerError, match="Delete it") as refusal:
        tokens.ensure(tmp_path)
    assert "pumphouse" not in str(refusal.value)


def test_a_taken_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as other:
        site.configure(listen=f"127.0.0.1:{other.getsockname()[1]}")
        with pytest.raises(NilometerError, match=r"127.0.0.1:\d+: another program"), served(site):
            pass


def test_leaving_frees_the_port_and_withdraws_the_address(site):
    with served(site) as web:
        assert web.get("/healthz").text == "ok\n"
        host, port, _ = address.find(site.state_dir)
    assert address.find(site.state_dir) is None
    site.configure(listen=f"{host}:{port}")
    with served(site) as web:
        assert web.server.url == f"http://{host}:{port}"


def test_off_loopback_needs_tls_or_a_proxy(site):
    site.configure(listen="0.0.0.0:0")
    with pytest.raises(ConfigError, match="listen"):
        verify(load(site.path))
    with pytest.raises(ConfigError, match=r"tls.*public_url"), served(site):
        pass
    for remedy in (
        {"tls": {"cert_file": "a", "key_file": "b"}},
        {"tls": None, "public_url": "https://a.example"},
    ):
        site.configure(**remedy)
        assert load(site.path).listen_problem() is None
        assert load(site.path).is_exposed


def test_tls_serves_the_certificate_and_commands_accept_no_other(site):
    certificate, key = make_certificate(site.folder)
    site.configure(tls={"cert_file": certificate.name, "key_file": key.name})
    with served(site, verify=ssl.create_default_context(cafile=certificate)) as web:
        assert web.get("/api/series").status_code == 200
        make_certificate(site.folder)  # A renewal on disk does not cut the commands off.
        assert listening(site.state_dir).get("series")["total"] == 0
        with pytest.raises(NoAnswerError, match="another certificate"):
            Client(address.find(site.state_dir)._replace(fingerprint="0" * 64), "token").get("series")


def test_off_loopback_reading_needs_the_token_under_any_name(site):
    certificate, key = make_certificate(site.folder)
    site.configure(listen="0.0.0.0:0", tls={"cert_file": certificate.name, "key_file": key.name})
    with served(site, verify=ssl.create_default_context(cafile=certificate)) as web:
        assert [web.get(path).status_code for path in ("/api/series", "/metrics", "/")] == [401, 401, 200]
        assert web.get("/api/series", headers=web.signed | {"Host": "works.example"}).status_code == 200
        assert listening(site.state_dir).get("series")["total"] == 0


def test_silent_connections_are_bounded_and_keep_nobody_out(site, monkeypatch):
    monkeypatch.setattr(connections, "MOST_OPEN", 4)
    with served(site) as web, ExitStack() as stack:
        place = (web.base_url.host, web.base_url.port)
        silent = [stack.enter_context(socket.create_connection(place, timeout=30)) for _ in range(6)]
        assert web.get("/healthz").status_code == 200
        assert [connection.recv(1) for connection in silent[:3]] == [b""] * 3
