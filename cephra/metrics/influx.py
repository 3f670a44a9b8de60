"""InfluxDB 1, 2 and 3. Writes go by each one's own route; InfluxQL serves all three."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from influxdb_client import InfluxDBClient, Point
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from cephra.errors import CephraError
from cephra.metrics import series
from cephra.ra.schema import InfluxDB

TIMEOUT_MS = 5000


class NotFound(CephraError):
    """InfluxDB answered 404."""


@dataclass(frozen=True)
class Database:
    url: str
    database: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    version: int = 1
    token: str | None = field(default=None, repr=False)
    org: str | None = None
    ca_file: str | None = None
    verify_tls: bool = True

    @classmethod
    def of(cls, settings: InfluxDB) -> Database | None:
        secrets = {key: (value := getattr(settings, key)) and value.get_secret_value() for key in ("password", "token")}
        plain = settings.model_dump(include={"url", "database", "username", "version", "org", "ca_file", "verify_tls"})
        return cls(**plain, **secrets) if settings.url else None

    def write(self, samples: Sequence[series.Sample]) -> None:
        """Makes the database if it has gone."""
        # Not the client's write_api: that needs /api/v2/write, which InfluxDB 1 has only from 1.8.
        lines = "\n".join(
            Point.from_dict(sample, write_precision="ms").to_line_protocol() for sample in samples
        ).encode()
        path, where = "/write", {"db": self.database}
        if self.version > 1:
            path, where = "/api/v2/write", {"bucket": self.database, **({"org": self.org} if self.org else {})}
        try:
            self._call("POST", path, {**where, "precision": "ms"}, lines)
        except NotFound:
            self.ensure()
            self._call("POST", path, {**where, "precision": "ms"}, lines)

    def query(self, text: str, **values: str) -> list[dict[str, Any]]:
        """The rows of one InfluxQL statement, each with its series' tags. `values` fill its `$name` placeholders."""
        filled = re.sub(r"\$(\w+)", lambda name: literal(values[name[1]]) if name[1] in values else name[0], text)
        method = "GET" if filled.startswith(("SELECT", "SHOW")) else "POST"
        answer = self._json(method, "/query", {"db": self.database, "q": filled, "epoch": "ms"})
        result = (answer.get("results") or [answer])[0]
        if "error" in result:
            raise CephraError(f"InfluxDB at {self.url}: {result['error']}")
        return [
            {**each.get("tags", {}), **dict(zip(each["columns"], row, strict=True))}
            for each in result.get("series", [])
            for row in each.get("values", [])
        ]

    def ensure(self) -> None:
        """Make the database unless it exists, which takes more rights than writing. Version 3 does that by itself."""
        if self.version == 2:
            self._ensure_bucket()
        elif (
            self.database not in [next(iter(row.values())) for row in self.query("SHOW DATABASES")]
            and self.version == 1
        ):
            self.query(f'CREATE DATABASE "{self.database}"')

    def count_results(self, run: str) -> int:
        rows = self.query(f'SELECT count("valid") FROM {series.RESULT} WHERE "run" = $run', run=run)
        return int(rows[0]["count"]) if rows else 0

    def _ensure_bucket(self) -> None:
        org = self.org or ""
        try:
            if self._json("GET", "/api/v2/buckets", {"org": org, "name": self.database}).get("buckets"):
                return
        except NotFound:
            pass
        if not (owners := self._json("GET", "/api/v2/orgs", {"org": org}).get("orgs")):
            raise CephraError(
                f"InfluxDB at {self.url} shows this token no bucket {self.database}, and no organization {org}"
            )
        bucket = {"orgID": owners[0]["id"], "name": self.database, "retentionRules": []}
        self._call("POST", "/api/v2/buckets", {}, bucket)

    def _json(self, method: str, path: str, query: dict[str, str]) -> dict[str, Any]:
        try:
            return dict(json.loads(self._call(method, path, query)))
        except (ValueError, TypeError):
            raise CephraError(f"{self.url} does not answer like InfluxDB") from None

    def _call(self, method: str, path: str, query: dict[str, str], body: bytes | dict[str, Any] = b"") -> bytes:
        kind = "application/json" if isinstance(body, dict) else "text/plain; charset=utf-8"
        headers = {"Content-Type": kind, "Accept": "application/json"}
        if self.token:
            headers["Authorization"] = f"Token {self.token}"
        elif self.username:
            login = base64.b64encode(f"{self.username}:{self.password or ''}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        try:
            with InfluxDBClient(
                self.url, timeout=TIMEOUT_MS, ssl_ca_cert=self.ca_file, verify_ssl=self.verify_tls
            ) as client:
                response = client.api_client.call_api(
                    path,
                    method,
                    query_params=list(query.items()),
                    header_params=headers,
                    body=body,
                    _preload_content=False,
                    _return_http_data_only=True,
                )
                return bytes(response.data)
        except ApiException as error:
            if not error.status:
                raise self._unreachable(str(error.reason)) from None
            said = f"InfluxDB at {self.url} answered {error.status}: {' '.join(str(error.message).split())[:300]}"
            raise (NotFound if error.status == 404 else CephraError)(said) from None
        except (HTTPError, OSError) as error:
            raise self._unreachable(repr(error)) from None

    def _unreachable(self, cause: str) -> CephraError:
        hint = ": its certificate is not trusted (cephra.influxdb.ca_file)" if "SSL" in cause else ""
        return CephraError(f"InfluxDB at {self.url} cannot be reached{hint}")


def literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return f"'{escaped}'"
