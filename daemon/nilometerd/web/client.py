"""How commands talk to the daemon on their state.

This is `http.client`, which starts quickly and knows no proxies or redirects that could be sent the token.
"""

import hashlib
import http.client
import json
import ssl
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from nilometer.errors import NilometerError
from nilometerd.config.values import Address
from nilometerd.state.folder import AlreadyRunningError, in_use
from nilometerd.web import address, tokens

TIMEOUT_S = 60.0
START_PATIENCE_S = 10.0
MOST_RETRIES = 5


class NoAnswerError(NilometerError):
    """The daemon did not answer."""


class Client:
    def __init__(self, endpoint: address.Endpoint, token: str, timeout_s: float = TIMEOUT_S) -> None:
        self._endpoint, self._token, self._timeout_s = endpoint, token, timeout_s

    def get(self, path: str, **query: str | int) -> Any:
        return self._ask("GET", f"/api/{path}?{urlencode(query, errors='replace')}", None)

    def post(self, path: str, **body: object) -> Any:
        return self._ask("POST", f"/api/{path}", json.dumps(body))

    def _ask(self, method: str, target: str, body: str | None, retries: int = MOST_RETRIES) -> Any:
        status, reply = self._exchange(method, target, body)
        if status == http.client.TOO_MANY_REQUESTS and retries:
            time.sleep(1)
            return self._ask(method, target, body, retries - 1)
        if status == http.client.UNAUTHORIZED:
            raise NilometerError("The token file has changed since the daemon started. Restart the daemon.")
        if status >= http.client.BAD_REQUEST:
            raise NilometerError(reply["detail"])
        return reply

    def _exchange(self, method: str, target: str, body: str | None) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with closing(self._connect()) as connection:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                return response.status, json.load(response)
        except (OSError, http.client.HTTPException, ValueError) as error:
            place = Address(self._endpoint.host, self._endpoint.port)
            raise NoAnswerError(f"The daemon at {place} did not answer ({error}). See its log.") from None

    def _connect(self) -> http.client.HTTPConnection:
        host, port, fingerprint = self._endpoint
        if fingerprint is None:
            return http.client.HTTPConnection(host, port, self._timeout_s)
        # The daemon has said in its own folder which certificate it serves. That is stricter than a name and
        # an authority, and holds for a private certificate or one made out to the machine's outside name.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=self._timeout_s, context=context)
        connection.connect()
        if hashlib.sha256(connection.sock.getpeercert(binary_form=True) or b"").hexdigest() != fingerprint:
            connection.close()
            raise ssl.SSLCertVerificationError("another certificate than the daemon's was shown")
        return connection


def listening(folder: Path, timeout_s: float = TIMEOUT_S) -> Client | None:
    """A client, if a daemon on this state is listening now."""
    endpoint = address.find(folder)
    return endpoint and Client(endpoint, tokens.read(folder), timeout_s)


def reach(folder: Path) -> Client | None:
    """A client, or None if the state is free. This waits a little for a daemon that is starting or stopping."""
    deadline = time.monotonic() + START_PATIENCE_S
    while (client := listening(folder)) is None and in_use(folder):
        if time.monotonic() > deadline:
            raise AlreadyRunningError(
                f"Another command, such as `run --once`, is working on the state in {folder}. "
                "Try again when it has finished."
            )
        time.sleep(0.1)
    return client
