"""Sets each shipped paper's best results beside the ceilings that `cephra plan` forecasts. Needs no lab."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator

import targets

from cephra.diagnosis import curves, forecast, hardware
from cephra.plan.build import build
from cephra.ra.catalog import Catalog
from cephra.ra.resolve import Layer, resolve

CALIBRATED_ON = ("micron-9300", "supermicro-ultra")
"""The second paper prints the figures of the first."""
THROUGH_GATEWAYS = ("ceph-reef-s3", "ceph-squid-s3")
"""The forecast knows nothing of their work."""


def shares() -> Iterator[tuple[str, str, str, float]]:
    """The paper, the workload, the part with the lowest ceiling, and the paper's result over that ceiling."""
    for name in Catalog().names():
        resolved = resolve(None, [Layer("--ra", {"ra": name})])
        plan, paper = build(resolved), resolved.publisher
        resources = hardware.from_description(plan.paper.hardware, plan.paper.pools)
        for title, workload in paper.benchmark.workloads.items():
            for curve in curves.from_paper(plan.published, title, workload.pool or ""):
                cores = paper.hardware.cores * paper.hardware.osd_hosts
                ceilings = forecast.compute_ceilings(curve.peak.test, resources, cores)
                part = min(ceilings, key=ceilings.get)
                yield name, f"{title} {curve.label}".strip(), part, curve.peak.iops.mean / ceilings[part]


if __name__ == "__main__":
    found = list(shares())
    for name, workload, part, share in found:
        print(f"{name:26}{workload:30}{part:10}{share:6.0%}")
    others = [share for name, *_, share in found if name not in (*CALIBRATED_ON, *THROUGH_GATEWAYS)]
    sys.exit(
        targets.report(
            targets.Row("results of the other papers", len(others)),
            targets.Row("their result over the ceiling: least", min(others)),
            targets.Row("median", statistics.median(others)),
            targets.Row("greatest, of all papers", max(share for *_, share in found), most=1.05),
        )
    )
