"""Writes to InfluxDB through its 1.x API."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from influxdb_client import InfluxDBClient, Point
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from cephra.errors import CephraError
from cephra.metrics import series

TIMEOUT_MS = 5000


@dataclass(frozen=True)
class Database:
    url: str
    database: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def write(self, samples: Sequence[series.Sample]) -> None:
        # Not the client's write_api: it needs /api/v2/write, which InfluxDB has only from 1.8.
        lines = [Point.from_dict(sample, write_precision="ms").to_line_protocol() for sample in samples]
        self._post("/write", {"precision": "ms"}, "\n".join(lines).encode())

    def query(self, text: str, **values: str) -> list[dict[str, Any]]:
        """The rows of one InfluxQL statement. `values` fill its `$name` placeholders."""
        answer = json.loads(self._post("/query", {"q": text, "params": json.dumps(values), "epoch": "ms"}))
        result = answer["results"][0]
        if "error" in result:
            raise CephraError(f"InfluxDB at {self.url}: {result['error']}")
        found = result.get("series", [])
        return [dict(zip(each["columns"], row, strict=True)) for each in found for row in each.get("values", [])]

    def ensure(self) -> None:
        """Make the database unless it exists: making one takes more rights than writing to it."""
        if self.database not in [row["name"] for row in self.query("SHOW DATABASES")]:
            self.query(f'CREATE DATABASE "{self.database}"')

    def count_results(self, run: str) -> int:
        rows = self.query(f'SELECT count("valid") FROM {series.RESULT} WHERE "run" = $run', run=run)
        return int(rows[0]["count"]) if rows else 0

    def _post(self, path: str, query: dict[str, str], body: bytes = b"") -> bytes:
        headers = {"Content-Type": "text/plain; charset=utf-8", "Accept": "application/json"}
        if self.username:
            login = base64.b64encode(f"{self.username}:{self.password or ''}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        try:
            with InfluxDBClient(url=self.url, timeout=TIMEOUT_MS) as client:
                response = client.api_client.call_api(
                    path,
                    "POST",
                    query_params=[("db", self.database), *query.items()],
                    header_params=headers,
                    body=body,
                    _preload_content=False,
                    _return_http_data_only=True,
                )
                return bytes(response.data)
        except ApiException as error:
            raise CephraError(f"InfluxDB at {self.url} answered {error.status}: {error.message}") from None
        except (HTTPError, OSError):
            raise CephraError(f"InfluxDB at {self.url} cannot be reached") from None
