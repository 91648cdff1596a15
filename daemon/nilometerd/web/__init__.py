"""The HTTP API and the built-in page. `server.serve` starts them; `client` is the commands' way in."""
