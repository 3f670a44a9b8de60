"""The measurements, tags and fields, as docs/metrics.md lists them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.tools.results import DIRECTIONS

Sample = dict[str, Any]
"""One InfluxDB point, as `influxdb_client.Point.from_dict` takes it. Times are in milliseconds."""

RESULT = "cephra_result"
LIVE = "cephra_live"
STEP = "cephra_step"
HOST, DRIVE, NIC, POOL, CLUSTER = (f"cephra_{name}" for name in ("host", "drive", "nic", "pool", "cluster"))
SETTINGS = ("block_size", "clients", "queue_depth")


def _sample(measurement: str, tags: Mapping[str, Any], fields: Mapping[str, Any], seconds: float) -> Sample:
    # Every number is a float: InfluxDB refuses a field whose type changes.
    typed = {
        key: value if isinstance(value, bool | str) else float(value)
        for key, value in fields.items()
        if value is not None
    }
    texts = {key: str(value) for key, value in tags.items() if value is not None}
    return {"measurement": measurement, "tags": texts, "fields": typed, "time": round(seconds * 1000)}


def _figures(result: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{way}_{key}": value for way in DIRECTIONS for key, value in (result.get(way) or {}).items()}


def step(run: Mapping[str, str], stage: str, name: str, at: float, end: Mapping[str, Any] | None = None) -> Sample:
    """A step's start, or with `end` (its `ok` and `seconds`) its end."""
    tags = {**run, "stage": stage, "step": name, "event": "end" if end else "start"}
    return _sample(STEP, tags, {"text": f"{stage}: {name}", **(end or {})}, at)


def live(run: Mapping[str, str], stage: str, point: str, rates: Mapping[str, Any], at: float) -> Sample:
    return _sample(LIVE, {**run, "stage": stage, "point": point}, _figures(rates), at)


def use(run: Mapping[str, str], host: str, sample: Mapping[str, Any]) -> list[Sample]:
    """One second of a host, and from the admin host of the cluster."""
    tags, at = {**run, "host": host}, sample["time"]
    found = [_sample(HOST, tags, {key: sample[key] for key in ("cpu", "memory_bytes")}, at)]
    found += [_sample(DRIVE, {**tags, "drive": name}, rates, at) for name, rates in sample["drives"].items()]
    found += [_sample(NIC, {**tags, "nic": name}, rates, at) for name, rates in sample["nics"].items()]
    if "pools" in (ceph := sample.get("ceph") or {}):
        unclean = sum(count for states in ceph["unclean"].values() for count in states.values())
        found += [_sample(POOL, {**run, "pool": name}, totals, at) for name, totals in ceph["pools"].items()]
        found += [_sample(CLUSTER, run, {"osds_down": len(ceph["down"]), "pgs_unclean": unclean}, at)]
    return found


def result(run: Mapping[str, str], record: Mapping[str, Any]) -> Sample:
    tags = {
        **run,
        "point": record["name"],
        **{key: record.get(key) for key in ("kind", "workload", "iteration")},
    }
    fields = {key: record.get(key) for key in ("valid", "attempt", "start_skew_s", "bits_per_s", *SETTINGS)}
    return _sample(RESULT, tags, {**fields, **_figures(record)}, record["ended"])
