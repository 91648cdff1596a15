"""Who can reach the API, going by the config."""

from nilometerd.config.settings import Config
from nilometerd.config.values import is_loopback


def is_exposed(config: Config) -> bool:
    """Whether requests may come from other machines, so that reading needs the token too."""
    return config.public_url is not None or not is_loopback(config.listen.host)


def problem(config: Config) -> str | None:
    """Why `listen` cannot be served safely."""
    if is_loopback(config.listen.host) or config.tls or config.public_url:
        return None
    return (
        f"Other machines can reach {config.listen}, and the token would travel to it in clear. Add "
        "tls: {cert_file: ..., key_file: ...}, set public_url if a reverse proxy is in front, or use 127.0.0.1."
    )
