"""The `influxdb` section. It says where a secret is kept, and never holds one."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from nilometer.errors import ConfigError
from nilometerd.config.section import Section, SettingError
from nilometerd.config.values import ConfigPath, Duration, Url, is_loopback, read_secret


class InfluxConfig(Section):
    url: Url
    database: str = Field(min_length=1)
    output_database: str | None = Field(None, min_length=1)
    output_retention_policy: str | None = None
    token_file: ConfigPath | None = None
    username: str | None = None
    password_file: ConfigPath | None = None
    timeout: Duration = timedelta(seconds=60)
    gzip: bool | None = None
    warn_of_series_limit: bool = True
    verify_tls: bool = True
    ca_file: ConfigPath | None = None
    cert_file: ConfigPath | None = None
    key_file: ConfigPath | None = None
    proxy: Url | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_secrets(cls, given: Any) -> Any:
        for kind in ("token", "password"):
            if isinstance(given, dict) and kind in given:
                raise SettingError((kind,), f"A secret does not belong in the config. {_places(kind)}")
        return given

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.token_file and (self.username or self.password_file):
            raise ValueError("Give either token_file, or username and password_file, but not both.")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username. Add one, or use token_file for a token.")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs the cert_file that it belongs to. Add it.")
        if not 0 < self.timeout_s <= 3600:
            raise SettingError(("timeout",), "Choose a time above 0s and up to 1h.")
        return self

    @property
    def output(self) -> str:
        """The database that forecasts are written to."""
        return self.output_database or self.database

    @property
    def timeout_s(self) -> float:
        return self.timeout.total_seconds()

    @property
    def compressed(self) -> bool:
        """On loopback, compression only costs time."""
        return not is_loopback(urlsplit(self.url).hostname or "") if self.gzip is None else self.gzip

    def secret(self) -> str | None:
        """Read the password if there is a username, else the token; None for a server without sign-in."""
        kind, path = ("password", self.password_file) if self.username else ("token", self.token_file)
        if path is None and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            credential = Path(folder, f"influxdb-{kind}")
            path = credential if os.access(credential, os.F_OK) else None
        variable = f"NILOMETER_INFLUXDB_{kind.upper()}"
        if path is not None:
            secret = read_secret(path, kind, f"influxdb.{kind}_file")
        elif os.environ.get(variable):
            secret = os.environ[variable]
        elif self.username:
            raise ConfigError(f"influxdb.username is set, but there is no password. {_places(kind)}")
        else:
            return None
        # A password may begin or end with a space. A token goes into a header as it is.
        secret = secret.strip("\r\n" if self.username else None)
        if not secret or not secret.isprintable() or not (self.username or secret.isascii()):
            raise ConfigError(f"{path or variable} must hold the {kind} alone, on one line of plain text.")
        return secret


def _places(kind: str) -> str:
    return (
        f"Put it in a file named by influxdb.{kind}_file, in the systemd credential influxdb-{kind} "
        f"or in the variable NILOMETER_INFLUXDB_{kind.upper()}."
    )
