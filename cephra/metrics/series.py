"""The measurements, tags and fields, as docs/reference/metrics.md lists them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from cephra.node.bench import samplers
from cephra.node.bench.usage import Usage
from cephra.node.ceph.counters import ClusterState, unclean_pgs
from cephra.plan import published
from cephra.results.samples import EvidenceRow, Row, StepEnd, StepRow
from cephra.results.types import PaperRow, Result, Test, in_flight
from cephra.tools.results import Flows, both_ways, by_direction


class Sample(TypedDict):
    """One InfluxDB point, as `influxdb_client.Point.from_dict` takes it."""

    measurement: str
    tags: dict[str, str]
    fields: dict[str, bool | str | float]
    time: int
    """In milliseconds."""


RESULT = "cephra_result"
LIVE = "cephra_live"
STEP = "cephra_step"
HOST, DRIVE, NIC, POOL, CLUSTER = (f"cephra_{name}" for name in ("host", "drive", "nic", "pool", "cluster"))
PROGRESS = "cephra_progress"
OSD, OSD_PROCESS, OSD_DRIVE = (f"cephra_{name}" for name in ("osd", "osd_process", "osd_drive"))
SETTINGS = ("block_size", "clients", "queue_depth")
PLAIN = ("valid", "attempt", "start_skew_s", "bits_per_s", "share_of_link", "share_of_data_sheet", "rtt_s", *SETTINGS)
STUDIED = ("measured_s", "asked_iops", "kept_up", "role", "share_of_limit", "clean_s", "longest_pause_s")


def _sample(measurement: str, tags: Mapping[str, object], fields: Mapping[str, object], seconds: float) -> Sample:
    # Every number is a float: InfluxDB refuses a field whose type changes.
    typed = {
        key: value if isinstance(value, bool | str) else float(value)
        for key, value in fields.items()
        if isinstance(value, str | int | float)
    }
    texts = {key: str(value) for key, value in tags.items() if value is not None}
    return {"measurement": measurement, "tags": texts, "fields": typed, "time": round(seconds * 1000)}


def _figures(result: Flows) -> dict[str, object]:
    """Each direction's, and without a prefix both together."""
    return {
        **both_ways(result),
        **{f"{way}_{key}": value for way, rates in by_direction(result).items() for key, value in rates.items()},
    }


def paper(point: Test, rows: Sequence[PaperRow]) -> dict[str, float]:
    iops = published.iops(point, rows)
    return {"paper_iops": iops, "paper_bytes_per_s": iops * point["block_size"]} if iops else {}


def of_row(run: Mapping[str, str], row: Row) -> list[Sample]:
    """For a line of a run's samples."""
    if "host" in row:
        return use(run, row["host"], row)
    if "point" in row:
        return [live(run, row.get("stage", "benchmark"), row["point"], row, row["time"])]
    return [_sample(PROGRESS, run, row["progress"], row["time"])]


def step(run: Mapping[str, str], stage: str, name: str, at: float, end: StepEnd | None = None) -> Sample:
    """A step's start, or with `end` its end."""
    tags = {**run, "stage": stage, "step": name, "event": "end" if end else "start"}
    return _sample(STEP, tags, {"text": f"{stage}: {name}", **(end or {})}, at)


def of_step(run: Mapping[str, str], row: StepRow) -> list[Sample]:
    """For a line of a run's steps."""
    progress = [_sample(PROGRESS, run, row["progress"], row["at"])] if row["progress"] else []
    return [step(run, row["stage"], row["name"], row["at"], row["end"]), *progress]


def live(run: Mapping[str, str], stage: str, point: str, rates: Row, at: float) -> Sample:
    return _sample(LIVE, {**run, "stage": stage, "point": point}, {**_figures(rates), **rates.get("paper", {})}, at)


def use(run: Mapping[str, str], host: str, sample: Usage) -> list[Sample]:
    """Convert one second of a host: every figure that a sampler declares, and from the admin host the cluster's."""
    fields_by_series: dict[tuple[str, str], dict[str, float]] = {}
    part_tags = {}
    for measurement in samplers.list_measurements():
        part_tags[measurement.name] = measurement.parts.tag if measurement.parts else None
        for part, figures in measurement.read(sample).items():
            if figures:
                fields_by_series.setdefault((measurement.name, part), {}).update(figures)

    points = []
    for (name, part), fields in fields_by_series.items():
        tags = {**run, "host": host}
        part_tag = part_tags[name]
        if part_tag:
            tags[part_tag] = part
        points.append(_sample(name, tags, fields, sample["time"]))
    return points + _convert_cluster_state(run, sample.get("ceph"), sample["time"])


def _convert_cluster_state(run: Mapping[str, str], state: ClusterState | None, at: float) -> list[Sample]:
    if not state or "pools" not in state:
        return []
    points = [_sample(POOL, {**run, "pool": pool}, totals, at) for pool, totals in state["pools"].items()]
    health = {"osds_down": len(state["down"]), "pgs_unclean": unclean_pgs(state)}
    return [*points, _sample(CLUSTER, run, health, at)]


def of_evidence(run: Mapping[str, str], row: EvidenceRow) -> list[Sample]:
    """Each OSD's figures over one load, its process's and its drive's, at the time when the load ended."""

    def sample(measurement: str, tags: Mapping[str, str], figures: Mapping[str, object]) -> Sample:
        numbers = {key: value for key, value in figures.items() if isinstance(value, int | float)}
        return _sample(measurement, {**run, **tags}, {**numbers, "point": row["point"]}, row["time"])

    host = {"host": row["host"]}
    found = [sample(OSD, {"osd": name, "host": osd.get("host", "")}, osd) for name, osd in row.get("osds", {}).items()]
    own = row.get("own", {})
    found += [sample(OSD_PROCESS, {"osd": name, **host}, own[name]) for name in own if name.startswith("osd.")]
    for drives in (row.get("drives", {}), row.get("health", {})):
        found += [sample(OSD_DRIVE, {"drive": name, **host}, figures) for name, figures in drives.items()]
    return found


def result(run: Mapping[str, str], record: Result, rows: Sequence[PaperRow] = ()) -> Sample:
    tags = {
        **run,
        "point": record["name"],
        **{key: record.get(key) for key in ("kind", "workload", "iteration")},
    }
    fields = {key: record.get(key) for key in (*PLAIN, *STUDIED)}
    if record["kind"] == "ceph":
        fields |= {"in_flight": in_flight(record), **paper(record, rows)}
    for name, rates in record.get("parts", {}).items():
        fields |= {f"{name}_{key}": value for key, value in rates.items()}
    if "errors" in record:
        fields["errors"] = sum(record["errors"].values())
    for other in record.get("beside", ()):
        fields |= {f"beside_{other['workload']}_{key}": value for key, value in _figures(other).items()}
    for name, phase in record.get("phases", {}).items():
        fields |= {f"{name}_{key}": value for key, value in _figures(phase).items()} if phase else {}
    return _sample(RESULT, tags, {**fields, **_figures(record)}, record["ended"])
