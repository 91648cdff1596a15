"""A bound on open connections. Uvicorn keeps a silent one for ever, and the cycle needs file descriptors too."""

import asyncio
import time

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_OPEN = 256


class Connection(H11Protocol):
    """One too many ends the oldest rather than the newest, so silent ones can keep nobody out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.opened_s = time.monotonic()
        super().connection_made(transport)
        if len(self.connections) > MOST_OPEN:
            oldest = min((c for c in self.connections if isinstance(c, Connection)), key=lambda c: c.opened_s)
            self.connections.discard(oldest)
            oldest.transport.abort()
