"""The ceilings of a cluster that has not run yet, from its data sheets, its links and its cores."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from cephra.diagnosis import bottleneck, curves, hardware
from cephra.diagnosis.curves import CurvePoint, Figure
from cephra.diagnosis.hardware import Hardware
from cephra.model.point import WITHOUT_DATA, Point
from cephra.plan import published
from cephra.plan.build import Plan
from cephra.ra.sections.acceptance import Threshold
from cephra.results.folder import PaperHardware, Pool
from cephra.results.types import Test, as_test
from cephra.results.validation import checked

READS_A_CORE, WRITES_A_CORE = 11_000, 5_000
READ_BYTES_A_CORE, WRITTEN_BYTES_A_CORE = 1.9e9, 1.2e9
"""A second, for each copy or chunk. All four are from Micron's paper on the 9300, whose cores did most."""
MARGINS = {bottleneck.DRIVES: 1.05, bottleneck.NETWORK: 1.05, bottleneck.OSD_CPU: 2}
"""How far over a ceiling a threshold must be for a warning. Newer cores do more than the paper's."""
MANY = 1e9


class Ceilings(TypedDict):
    """Of a workload at one block size."""

    workload: str
    block_size: int
    iops: dict[str, float]
    """By part, for those of which enough is known."""


class Forecast(TypedDict):
    ceilings: list[Ceilings]
    warnings: list[str]


def of(plan: Plan) -> Forecast:
    settings = plan.settings
    shape = {
        "osd_hosts": plan.shape.osd_hosts,
        "client_hosts": plan.shape.client_hosts,
        "drives_per_host": max(plan.shape.drives),
    }
    described = checked(settings.planned_hardware.model_dump(mode="json") | shape, PaperHardware, "cephra.hardware")
    pools = checked({name: pool.model_dump() for name, pool in plan.pools.items()}, dict[str, Pool], "cephra.pools")
    rig, cores = hardware.of_paper(described, pools), (settings.planned_hardware.cores or 0) * plan.shape.osd_hosts
    # Of each workload its last point, which has most clients, and so the links of most load hosts.
    tests = {(point.workload, point.block_size): as_test(point) for point in plan.points if moves_data(point)}
    found = {key: ceilings(test, rig, cores) for key, test in tests.items()}
    return {
        "ceilings": [{"workload": name, "block_size": size, "iops": own} for (name, size), own in found.items() if own],
        "warnings": [
            f"Threshold {number} {said}"
            for number, threshold in enumerate(settings.acceptance, 1)
            for said in list(_out_of_reach(plan, threshold, rig, cores))[:1]
        ],
    }


def moves_data(point: Point) -> bool:
    """Whether each of its I/Os moves `block_size` bytes, without which no ceiling can be told."""
    return bool(point.block_size) and point.mode not in WITHOUT_DATA and "range" not in point.options


def ceilings(test: Test, rig: Hardware, cores: int) -> dict[str, float]:
    """In IOPS. `cores` are those of all OSD hosts."""
    reads = curves.read_share(test)
    found = {
        each.part: MANY / each.share
        for each in bottleneck.utilisation(CurvePoint(test, Figure(MANY), reads, {}), rig)
        if each.share
    }
    if cores:
        (width, stripes), size = bottleneck.spread(test, rig), test["block_size"]
        read_s = stripes / READS_A_CORE + size / READ_BYTES_A_CORE
        write_s = width / WRITES_A_CORE + size * width / stripes / WRITTEN_BYTES_A_CORE
        found[bottleneck.OSD_CPU] = cores / (reads * read_s + (1 - reads) * write_s)
    return found


def _out_of_reach(plan: Plan, threshold: Threshold, rig: Hardware, cores: int) -> Iterator[str]:
    paper = plan.settings.hardware
    scale = {
        "cluster": 1,
        "osd_host": len(rig.osd_hosts) / paper.osd_hosts,
        "drive": rig.drives / paper.osd_hosts / paper.drives_per_host,
    }[threshold.per]
    tests = [test for test in map(as_test, filter(moves_data, plan.points)) if threshold.selects(test)]
    for test in {test["workload"]: test for test in tests}.values() if threshold.best else tests:
        of_paper = published.iops(test, plan.published) * scale * (threshold.min_percent_of_paper or 0) / 100
        asked = max(threshold.min_iops or 0, (threshold.min_bytes_per_s or 0) / test["block_size"], of_paper)
        for part, most in sorted(ceilings(test, rig, cores).items(), key=lambda pair: pair[1]):
            if asked > MARGINS[part] * most:
                wanted, limit = (CurvePoint(test, Figure(iops), 0, {}).rate() for iops in (asked, most))
                yield f"asks {wanted} of {test['name']}, and the ceiling of the {part} is {limit}."
