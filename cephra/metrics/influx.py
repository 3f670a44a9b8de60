"""InfluxDB 1, 2 and 3. Writes go by each one's own route; InfluxQL serves all three."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import ssl
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from influxdb_client import InfluxDBClient, Point
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError, MaxRetryError, SSLError

from cephra.errors import CephraError
from cephra.metrics import series
from cephra.ra.schema import InfluxDB

TIMEOUT_MS, SLOW_LINK_BYTES_PER_MS = 5000, 500
MERGED = 20_000
"""Points in one write at most. InfluxDB 3 takes a second to answer one, however small."""
DAY_MS = 86_400_000


class Failed(CephraError):
    """InfluxDB answered with an error."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NotFound(Failed):
    """InfluxDB answered 404."""


class Refused(CephraError):
    """Some or all points of a write will never be taken, so another try is of no use."""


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
        try:
            self._write(samples)
        except NotFound:
            self.ensure()
            self._write(samples)

    def write_nothing(self) -> None:
        """Send a write without points, to learn whether the login may write."""
        self._post_lines(b"")

    def write_merged(self, batches: Sequence[Sequence[series.Sample]]) -> list[CephraError | None]:
        """Write batches in one request, and return each one's error. A refusal is narrowed down to its batches."""
        try:
            self.write([sample for batch in batches for sample in batch])
        except CephraError as error:
            if isinstance(error, Refused) and (half := len(batches) // 2):
                return self.write_merged(batches[:half]) + self.write_merged(batches[half:])
            return [error] * len(batches)
        return [None] * len(batches)

    def query(self, text: str, **values: str) -> list[dict[str, Any]]:
        """The rows of one InfluxQL statement, each with its series' tags. `values` fill its `$name` placeholders."""
        filled = re.sub(r"\$(\w+)", lambda name: literal(values[name[1]]) if name[1] in values else name[0], text)
        asked = {"db": self.database, "q": filled, "epoch": "ms"}
        if filled.startswith(("SELECT", "SHOW")):
            answer = self._json("GET", "/query", asked)
        else:
            # In the body, as it may hold a password, and a proxy logs the URL.
            answer = self._json("POST", "/query", {}, form=asked)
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

    def count_results(self, run: str, ended: Iterable[float] = ()) -> int:
        """Given the times at which they `ended`, reads only those days: InfluxDB 3 Core limits a query's files."""
        days = sorted({round(seconds * 1000) // DAY_MS for seconds in ended})
        spans = [f" AND time >= {day * DAY_MS}ms AND time < {(day + 1) * DAY_MS}ms" for day in days]
        text = f'SELECT count("valid") FROM {series.RESULT} WHERE "run" = $run'
        return sum(int(row["count"]) for span in spans or [""] for row in self.query(text + span, run=run))

    def _post_lines(self, lines: bytes) -> None:
        # Not the client's write_api: that needs /api/v2/write, which InfluxDB 1 has only from 1.8.
        path, where = "/write", {"db": self.database}
        if self.version > 1:
            path, where = "/api/v2/write", {"bucket": self.database, **({"org": self.org} if self.org else {})}
        self._call("POST", path, {**where, "precision": "ms"}, lines)

    def _write(self, samples: Sequence[series.Sample]) -> None:
        try:
            self._post_lines(_lines(samples))
        except Failed as error:
            if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise Refused(str(error)) from None
            if error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or len(samples) < 2:
                raise
            self._write_halves(samples)

    def _write_halves(self, samples: Sequence[series.Sample]) -> None:
        half = len(samples) // 2
        try:
            self._write(samples[:half])
        except Refused:
            self._write(samples[half:])
            raise
        self._write(samples[half:])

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

    def _json(self, method: str, path: str, query: dict[str, str], form: Mapping[str, str] = {}) -> dict[str, Any]:
        try:
            return dict(json.loads(self._call(method, path, query, form=form)))
        except (ValueError, TypeError):
            raise CephraError(f"{self.url} does not answer like InfluxDB") from None

    def _call(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: bytes | Mapping[str, object] = b"",
        form: Mapping[str, str] = {},
    ) -> bytes:
        kind = "application/json" if isinstance(body, Mapping) else "text/plain; charset=utf-8"
        if form:
            kind = "application/x-www-form-urlencoded"
        headers = {"Content-Type": kind, "Accept": "application/json"}
        if self.token:
            headers["Authorization"] = f"Token {self.token}"
        elif self.username:
            login = base64.b64encode(f"{self.username}:{self.password or ''}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        timeout = TIMEOUT_MS + len(body) // SLOW_LINK_BYTES_PER_MS
        try:
            with InfluxDBClient(
                self.url, timeout=timeout, ssl_ca_cert=self.ca_file, verify_ssl=self.verify_tls
            ) as client:
                response = client.api_client.call_api(
                    path,
                    method,
                    query_params=list(query.items()),
                    header_params=headers,
                    body=None if form else body,
                    post_params=list(form.items()),
                    _preload_content=False,
                    _return_http_data_only=True,
                )
                return bytes(response.data)
        except ApiException as error:
            if not error.status:
                raise self._unreachable(error.__context__) from None
            said = f"InfluxDB at {self.url} answered {error.status}: {_reason(error.message)}"
            raise (NotFound if error.status == 404 else Failed)(said, error.status) from None
        except (HTTPError, OSError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, cause: BaseException | None) -> CephraError:
        untrusted = isinstance(cause.reason if isinstance(cause, MaxRetryError) else cause, SSLError | ssl.SSLError)
        hint = ": its certificate is not trusted (cephra.influxdb.ca_file)" if untrusted else ""
        return CephraError(f"InfluxDB at {self.url} cannot be reached{hint}")


def _lines(samples: Sequence[series.Sample]) -> bytes:
    try:
        return "\n".join(Point.from_dict(each, write_precision="ms").to_line_protocol() for each in samples).encode()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Refused(f"A point is malformed: {error}") from None


def _reason(message: bytes | str | None) -> str:
    """The client unpacks the errors of InfluxDB 2, and hands on the others' bodies as they came."""
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    with contextlib.suppress(KeyError, TypeError, ValueError):
        if list(body := json.loads(text)) == ["error"]:
            text = str(body["error"])
    return " ".join(text.split())[:300]


def literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return f"'{escaped}'"
