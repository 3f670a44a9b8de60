"""Work that the cluster did beside the test."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.diagnosis.case import Case, Observed, figure
from cephra.diagnosis.rule import PRACTICE, Rule, Sign
from cephra.diagnosis.siblings import Gap
from cephra.results import figures
from cephra.results.figures import count, throughput

MORE_OPS, FEWEST_MORE = 1.5, 50

SCRUBBING = Rule(
    "scrubbing",
    "The cluster was scrubbing",
    "Wait until `ceph status` shows none. On an existing cluster, name `flags` in `existing.allow`.",
    PRACTICE,
)


@SCRUBBING.in_point
def _scrubs(case: Case, point: Observed) -> Iterator[Sign]:
    if read := sum(figure(point.osds, "scrubbed_bytes_per_s").values()):
        said = f"scrubs read {throughput(read)}, beside the clients' {throughput(point.bytes_per_s)}"
        yield Sign((), said, figures={"scrubbed_bytes_per_s": read})
    elif any(check["name"] == "scrubbing" for check in point.result.get("checks", ())):
        yield Sign((), "placement groups were being scrubbed")


RECOVERY = Rule(
    "recovery",
    "The cluster was recovering or backfilling",
    "Measure again once every placement group of every pool is active+clean.",
    PRACTICE,
)


@RECOVERY.in_point
def _recovers(case: Case, point: Observed) -> Iterator[Sign]:
    if moved := sum(figure(point.osds, "recovered_bytes_per_s").values()):
        said = f"recovery moved {throughput(moved)}, beside the clients' {throughput(point.bytes_per_s)}"
        yield Sign((), said, figures={"recovered_bytes_per_s": moved})


SLUGGISH = 0.05
"""A mean latency, as a share of the run time."""
FOREIGN = Rule(
    "foreign_load",
    "Other clients used the cluster",
    "Find them with `ceph osd pool stats`, and measure when they rest.",
    PRACTICE,
)


@FOREIGN.in_point
def _other_clients(case: Case, point: Observed) -> Iterator[Sign]:
    """Those in the test's own pool show only in the OSDs' counts. A large I/O may be several operations."""
    ops = sum(map(point.ops, point.osds))
    # Where I/Os take so long, the clients' opening of their images reaches past the ramp.
    is_sluggish = point.in_flight > SLUGGISH * point.iops * point.result["runtime_s"]
    if (foreign := point.result.get("foreign_load")) and foreign["mattered"]:
        cost = foreign["share"] / (1 + foreign["share"])
        yield Sign((), figures.foreign_load(foreign), Gap(foreign["iops"], point.iops), cost)
    elif not is_sluggish and point.is_one_for_one and ops >= max(MORE_OPS * point.iops, point.iops + FEWEST_MORE):
        said = f"the OSDs took {count(ops)} operations a second, and the test's clients did {count(point.iops)}"
        yield Sign((), said, Gap(ops, point.iops), 1 - point.iops / ops)
