"""The two ends of the road through the reactor.

Any minion can put an event on the bus, so the conductor signs its own. The key, and where InfluxDB is,
stay in a file on the master and are in no event.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cephra import files
from cephra.metrics.influx import Database
from cephra.metrics.series import Sample


class Relay:
    def __init__(self, state: Path) -> None:
        self._file = state / "influxdb.json"

    def _kept(self) -> dict[str, Any]:
        return dict(files.read_json(self._file)) if self._file.exists() else {}

    def aim(self, database: Database | None) -> None:
        key = self._kept().get("key") or secrets.token_hex(32)
        files.write_json(self._file, {"key": key, "database": database and asdict(database)}, 0o600)

    def seal(self, samples: Sequence[Sample]) -> dict[str, Any]:
        """The data of an event."""
        return {"points": samples, "signature": _signature(self._kept()["key"], samples)}

    def deliver(self, event: Mapping[str, Any]) -> int:
        """Write an event's points if the conductor sent it. Returns how many were written."""
        kept, samples = self._kept(), event.get("points")
        if not kept.get("database") or not isinstance(samples, list):
            return 0
        if not hmac.compare_digest(str(event.get("signature")).encode(), _signature(kept["key"], samples).encode()):
            return 0
        Database(**kept["database"]).write(samples)
        return len(samples)


def _signature(key: str, samples: Sequence[Sample]) -> str:
    return hmac.new(key.encode(), json.dumps(samples, sort_keys=True).encode(), hashlib.sha256).hexdigest()
