"""The measurements, tags and fields, as docs/metrics.md lists them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from cephra.plan import published
from cephra.tools.results import DIRECTIONS, both_ways

Sample = dict[str, Any]
"""One InfluxDB point, as `influxdb_client.Point.from_dict` takes it. Times are in milliseconds."""

RESULT = "cephra_result"
LIVE = "cephra_live"
STEP = "cephra_step"
HOST, DRIVE, NIC, POOL, CLUSTER = (f"cephra_{name}" for name in ("host", "drive", "nic", "pool", "cluster"))
PROGRESS = "cephra_progress"
SETTINGS = ("block_size", "clients", "queue_depth")
PLAIN = ("valid", "attempt", "start_skew_s", "bits_per_s", "share_of_link", "share_of_data_sheet", *SETTINGS)
STUDIED = ("measured_s", "asked_iops", "kept_up", "role", "share_of_limit", "clean_s", "longest_pause_s")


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
    """Each direction's, and without a prefix both together."""
    return {
        **both_ways(result),
        **{f"{way}_{key}": value for way in DIRECTIONS for key, value in (result.get(way) or {}).items()},
    }


def paper(point: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    iops = published.iops(point, rows)
    return {"paper_iops": iops, "paper_bytes_per_s": iops * point["block_size"]} if iops else {}


def of_row(run: Mapping[str, str], row: Mapping[str, Any]) -> list[Sample]:
    """For a line of a run's samples."""
    if "host" in row:
        return use(run, row["host"], row)
    if "point" in row:
        return [live(run, row.get("stage", "benchmark"), row["point"], row, row["time"])]
    return [_sample(PROGRESS, run, row["progress"], row["time"])]


def step(run: Mapping[str, str], stage: str, name: str, at: float, end: Mapping[str, Any] | None = None) -> Sample:
    """A step's start, or with `end` (its `ok` and `seconds`) its end."""
    tags = {**run, "stage": stage, "step": name, "event": "end" if end else "start"}
    return _sample(STEP, tags, {"text": f"{stage}: {name}", **(end or {})}, at)


def of_step(run: Mapping[str, str], row: Mapping[str, Any]) -> list[Sample]:
    """For a line of a run's steps."""
    progress = [_sample(PROGRESS, run, row["progress"], row["at"])] if row["progress"] else []
    return [step(run, row["stage"], row["name"], row["at"], row["end"]), *progress]


def live(run: Mapping[str, str], stage: str, point: str, rates: Mapping[str, Any], at: float) -> Sample:
    return _sample(LIVE, {**run, "stage": stage, "point": point}, {**_figures(rates), **rates.get("paper", {})}, at)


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


def result(run: Mapping[str, str], record: Mapping[str, Any], rows: Sequence[Mapping[str, Any]] = ()) -> Sample:
    tags = {
        **run,
        "point": record["name"],
        **{key: record.get(key) for key in ("kind", "workload", "iteration")},
    }
    fields = {key: record.get(key) for key in (*PLAIN, *STUDIED)}
    if record["kind"] == "ceph":
        fields |= {"in_flight": record["clients"] * record["queue_depth"], **paper(record, rows)}
    for name, phase in record.get("phases", {}).items():
        fields |= {f"{name}_{key}": value for key, value in _figures(phase or {}).items()}
    return _sample(RESULT, tags, {**fields, **_figures(record)}, record["ended"])
