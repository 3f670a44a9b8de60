"""The schema of InfluxDB and Grafana."""

from __future__ import annotations

import re
import urllib.parse
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from cephra.ra.sections.fields import Name, Section, Text


def _validate_token(token: SecretStr) -> SecretStr:
    """Refuse a token that an HTTP header could not carry."""
    if token and not re.fullmatch(r"[!-~]+", token.get_secret_value().strip()):
        raise ValueError("should be one word of ASCII")
    return SecretStr(token.get_secret_value().strip())


Token = Annotated[SecretStr, AfterValidator(_validate_token)]


class Server(Section):
    url: Text | None = None
    """Like http://host:port."""
    username: Text | None = None
    """Who logs in."""
    password: SecretStr | None = None
    """That user's password."""
    token: Token | None = None
    """In place of a user and a password."""
    ca_file: Text | None = None
    """On the master: the certificate that signed the server's, if the system does not trust it."""
    verify_tls: bool = True
    """Whether the server's certificate is checked."""
    install: bool = True
    """Whether the host with the role `monitoring` runs it."""

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str | None) -> str | None:
        if not url:
            return url
        parts = urllib.parse.urlsplit(url)
        has_address = parts.scheme in ("http", "https") and parts.hostname
        if not has_address or "@" in url or parts.query or parts.port == 0:
            raise ValueError("should be like http://host:8086; a login goes in `username` and `password`")
        return url.rstrip("/")


class Reader(Section):
    username: Text | None = None
    """A user who may only read."""
    password: SecretStr | None = None
    """That user's password."""
    token: Token | None = None
    """In place of a user and a password, from version 2 on."""

    @model_validator(mode="after")
    def _require_one_login(self) -> Reader:
        by_password = self.username and self.password and not self.token
        by_token = self.token and not self.username and not self.password
        if not (by_password or by_token):
            raise ValueError("should have a `username` and a `password`, or a `token`")
        return self


class InfluxDB(Server):
    database: Name
    """Where metrics go. From version 2 on, the bucket."""
    version: Annotated[int, Field(ge=1, le=3)] = 1
    """InfluxDB's major version."""
    org: Text | None = None
    """The organisation, which version 2 needs."""
    reader: Reader | None = None
    """The login that Grafana gets, if it cannot write. cephra makes one itself where it is the admin of InfluxDB 1."""

    @model_validator(mode="after")
    def _require_keys_of_version(self) -> InfluxDB:
        if self.version == 2 and not (self.org and self.token):
            raise ValueError("InfluxDB 2 needs `org` and `token`")
        if self.version == 1 and (self.org or self.token):
            raise ValueError("`org` and `token` go with `version: 2` or `version: 3`")
        if self.version == 1 and self.reader and self.reader.token:
            raise ValueError("`reader.token` goes with `version: 2` or `version: 3`")
        return self


class Grafana(Server):
    influxdb_url: Text | None = None
    """Where Grafana reaches InfluxDB, if not at `influxdb.url`."""
