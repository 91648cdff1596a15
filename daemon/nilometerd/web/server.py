"""Serving the application on a thread beside the daemon's work."""

import errno
import hashlib
import logging
import re
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from nilometer.errors import ConfigError, NilometerError
from nilometerd.config import Config
from nilometerd.config.values import Address
from nilometerd.service import Service
from nilometerd.web import address, app, tokens
from nilometerd.web.connections import Connection
from nilometerd.web.reading import Notice

log = logging.getLogger(__name__)

LARGEST_HEAD = 64 << 10
STOP_PATIENCE_S = 0.8

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Site:
    url: str
    _token: str = field(repr=False)

    @property
    def sign_in_link(self) -> str:
        """Opens the page signed in. A browser sends the part after # to no server. Keep it out of logs."""
        return f"{self.url}/#session={app.new_session(self._token).session}"


@contextmanager
def serve(service: Service, notice: Notice = lambda: None) -> Iterator[Site]:
    """Listen from before this returns until it is left. The caller holds the state folder's lock.

    `notice` gives a sentence for the page to show above everything else.
    """
    config, tls = service.config, service.config.tls
    if problem := config.listen_problem():
        raise ConfigError(config.describe(("listen",), problem))
    token = tokens.ensure(config.state_dir)
    server = uvicorn.Server(_settings(config, app.build(service, token, notice)))
    with _listen(config) as listener:
        # asyncio sets this only on sockets of its own making. Without it each reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = listener.getsockname()[:2]
        host = _ANY_ADDRESS.get(host, host)
        url = config.public_url or f"{'https' if tls else 'http'}://{Address(host, port)}"
        thread = threading.Thread(target=server.run, args=([listener.dup()],), name="web", daemon=True)
        thread.start()
        try:
            endpoint = address.Endpoint(host, port, _fingerprint(tls.cert_file) if tls else None)
            with address.announced(config.state_dir, endpoint):
                log.info("The page and API are at %s", url)
                yield Site(url, token)
        finally:
            server.should_exit = server.force_exit = True
            thread.join(STOP_PATIENCE_S)


def _settings(config: Config, application: ASGIApp) -> uvicorn.Config:
    settings = uvicorn.Config(
        application,
        http=Connection,
        ws="none",
        loop="asyncio",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,  # Its warnings are of clients' mistakes, which could fill the journal.
        access_log=False,
        server_header=False,
        # Only so that each client of a proxy on this machine has an allowance of its own.
        proxy_headers=config.public_url is not None,
        h11_max_incomplete_event_size=LARGEST_HEAD,
        ssl_certfile=config.tls.cert_file if config.tls else None,
        ssl_keyfile=config.tls.key_file if config.tls else None,
    )
    settings.load()  # Here, so that a fault is raised to the caller and not on the thread.
    return settings


def _listen(config: Config) -> socket.socket:
    host, port = config.listen
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        said = re.sub(r" \(while.*", "", error.strerror or "")
        cause = "another program is using that port" if error.errno == errno.EADDRINUSE else said
        raise NilometerError(
            f"Cannot listen on {config.listen}: {cause}. Set `listen` in the config to a free port of this machine."
        ) from None


def _fingerprint(cert_file: Path) -> str:
    """Of the first certificate in the file, which is the server's own."""
    text = cert_file.read_text(encoding="latin-1")
    first = re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", text, re.DOTALL)[0]
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(first)).hexdigest()
