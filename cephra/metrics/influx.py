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

TIMEOUT_MS = 5000
SLOW_LINK_BYTES_PER_MS = 500
"""A request gets more time for its body, as on a link of this speed."""
MOST_POINTS_IN_A_WRITE = 20_000
"""Waiting events are merged up to this size. InfluxDB 3 takes a second to answer a write, however small."""
DAY_MS = 86_400_000
QUOTED_CHARACTERS = 300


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
    """A database, or in InfluxDB 2 a bucket, with the login that is used on it."""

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
    def from_settings(cls, settings: InfluxDB) -> Database:
        """Return the site's database. The site must give a URL."""
        if not settings.url:
            raise CephraError("cephra.influxdb.url: is not set")
        return cls(
            url=settings.url,
            database=settings.database,
            username=settings.username,
            password=settings.password.get_secret_value() if settings.password else None,
            version=settings.version,
            token=settings.token.get_secret_value() if settings.token else None,
            org=settings.org,
            ca_file=settings.ca_file,
            verify_tls=settings.verify_tls,
        )

    def write(self, samples: Sequence[series.Sample]) -> None:
        """Write points. If the database has gone, make it again."""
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
            if isinstance(error, Refused) and len(batches) > 1:
                half = len(batches) // 2
                return self.write_merged(batches[:half]) + self.write_merged(batches[half:])
            return [error] * len(batches)
        return [None] * len(batches)

    def query(self, text: str, **values: str) -> list[dict[str, Any]]:
        """Run one InfluxQL statement, and return its rows, each with its series' tags.

        `values` fill the statement's `$name` placeholders.
        """

        def fill_in(placeholder: re.Match[str]) -> str:
            name = placeholder[1]
            return quote_string(values[name]) if name in values else placeholder[0]

        statement = re.sub(r"\$(\w+)", fill_in, text)
        parameters = {"db": self.database, "q": statement, "epoch": "ms"}
        if statement.startswith(("SELECT", "SHOW")):
            answer = self._request_json("GET", "/query", parameters)
        else:
            # In the body, as it may hold a password, and a proxy logs the URL.
            answer = self._request_json("POST", "/query", {}, form=parameters)
        result = answer["results"][0] if answer.get("results") else answer
        if "error" in result:
            raise CephraError(f"InfluxDB at {self.url}: {result['error']}")

        rows = []
        for table in result.get("series", []):
            for row in table.get("values", []):
                rows.append({**table.get("tags", {}), **dict(zip(table["columns"], row, strict=True))})
        return rows

    def ensure(self) -> None:
        """Make the database unless it exists, which takes more rights than writing. Version 3 does that by itself."""
        if self.version == 2:
            self._ensure_bucket()
            return
        # Version 3 is asked too, which shows that it answers and takes the login. The column's name differs.
        names = [next(iter(row.values())) for row in self.query("SHOW DATABASES")]
        if self.version == 1 and self.database not in names:
            self.query(f'CREATE DATABASE "{self.database}"')

    def count_results(self, run: str, ended: Iterable[float] = ()) -> int:
        """Count a run's results.

        Given the times at which they `ended`, this reads only those days, as InfluxDB 3 Core limits a query's files.
        """
        select = f'SELECT count("valid") FROM {series.RESULT} WHERE "run" = $run'
        days = sorted({round(seconds * 1000) // DAY_MS for seconds in ended})
        statements = [f"{select} AND time >= {day * DAY_MS}ms AND time < {(day + 1) * DAY_MS}ms" for day in days]
        count = 0
        for statement in statements or [select]:
            count += sum(int(row["count"]) for row in self.query(statement, run=run))
        return count

    def _post_lines(self, lines: bytes) -> None:
        # Not the client's write_api: that needs /api/v2/write, which InfluxDB 1 has only from 1.8.
        if self.version == 1:
            self._request("POST", "/write", {"db": self.database, "precision": "ms"}, lines)
            return
        query = {"bucket": self.database, "precision": "ms"}
        if self.org:
            query["org"] = self.org
        self._request("POST", "/api/v2/write", query, lines)

    def _write(self, samples: Sequence[series.Sample]) -> None:
        try:
            self._post_lines(_as_line_protocol(samples))
        except Failed as error:
            if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise Refused(str(error)) from None
            if error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or len(samples) < 2:
                raise
            self._write_halves(samples)

    def _write_halves(self, samples: Sequence[series.Sample]) -> None:
        """Write what is too large for one request. A refusal of the first half does not keep the second out."""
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
            if self._request_json("GET", "/api/v2/buckets", {"org": org, "name": self.database}).get("buckets"):
                return
        except NotFound:
            pass
        owners = self._request_json("GET", "/api/v2/orgs", {"org": org}).get("orgs")
        if not owners:
            raise CephraError(
                f"InfluxDB at {self.url} shows this token no bucket {self.database}, and no organization {org}"
            )
        bucket = {"orgID": owners[0]["id"], "name": self.database, "retentionRules": []}
        self._request("POST", "/api/v2/buckets", {}, bucket)

    def _request_json(
        self, method: str, path: str, query: dict[str, str], form: Mapping[str, str] = {}
    ) -> dict[str, Any]:
        try:
            return dict(json.loads(self._request(method, path, query, form=form)))
        except (ValueError, TypeError):
            raise CephraError(f"{self.url} does not answer like InfluxDB") from None

    def _request(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: bytes | Mapping[str, object] = b"",
        form: Mapping[str, str] = {},
    ) -> bytes:
        headers = self._make_headers(body, form)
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
                raise self._explain_unreachable(error.__context__) from None
            message = f"InfluxDB at {self.url} answered {error.status}: {_extract_reason(error.message)}"
            if error.status == HTTPStatus.NOT_FOUND:
                raise NotFound(message, error.status) from None
            raise Failed(message, error.status) from None
        except (HTTPError, OSError) as error:
            raise self._explain_unreachable(error) from None

    def _make_headers(self, body: bytes | Mapping[str, object], form: Mapping[str, str]) -> dict[str, str]:
        headers = {"Accept": "application/json"}
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        elif isinstance(body, Mapping):
            headers["Content-Type"] = "application/json"
        else:
            headers["Content-Type"] = "text/plain; charset=utf-8"
        if self.token:
            headers["Authorization"] = f"Token {self.token}"
        elif self.username:
            login = f"{self.username}:{self.password or ''}"
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        return headers

    def _explain_unreachable(self, cause: BaseException | None) -> CephraError:
        if isinstance(cause, MaxRetryError):
            cause = cause.reason
        message = f"InfluxDB at {self.url} cannot be reached"
        if isinstance(cause, SSLError | ssl.SSLError):
            message += ": its certificate is not trusted (cephra.influxdb.ca_file)"
        return CephraError(message)


def _as_line_protocol(samples: Sequence[series.Sample]) -> bytes:
    try:
        points = [Point.from_dict(sample, write_precision="ms") for sample in samples]
        return "\n".join(point.to_line_protocol() for point in points).encode()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Refused(f"A point is malformed: {error}") from None


def _extract_reason(message: bytes | str | None) -> str:
    """Return an error's text in one line. The client unpacks InfluxDB 2's, and hands on the others' JSON as it came."""
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    with contextlib.suppress(KeyError, TypeError, ValueError):
        body = json.loads(text)
        if list(body) == ["error"]:
            text = str(body["error"])
    return " ".join(text.split())[:QUOTED_CHARACTERS]


def quote_string(text: str) -> str:
    """Return a text as a string literal of InfluxQL."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return f"'{escaped}'"
