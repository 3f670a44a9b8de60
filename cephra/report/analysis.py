"""A run as a report sees it: each workload beside the paper's, with its knees and limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cephra import files
from cephra.plan.survey import Survey
from cephra.ra.units import size_text
from cephra.report import bottleneck, curves, rig, run_text, studies
from cephra.report.curves import Curve, Spot
from cephra.run.record import KINDS, Run

KIND = ("tool", "mode", "read_percent")


@dataclass(frozen=True)
class Headline:
    """A workload's best point at one block size, and the paper's best."""

    label: str
    ours: Spot
    paper: Spot | None
    limit: bottleneck.Limit

    @property
    def share(self) -> float | None:
        return self.ours.iops.mean / self.paper.iops.mean if self.paper else None


@dataclass(frozen=True)
class Workload:
    name: str
    curves: list[Curve]
    paper: list[Curve]

    @property
    def spots(self) -> list[Spot]:
        return [spot for curve in self.curves for spot in curve.spots]


class Analysis:
    def __init__(self, run: Run) -> None:
        self.run = run.as_json()
        self.plan, self.settings, inventory = (
            files.read_json(run.folder / f"{name}.json") for name in ("plan", "settings", "inventory")
        )
        self.survey = Survey(
            self.run.get("fsid", ""), inventory["roles"], inventory["hosts"], cluster=inventory.get("cluster")
        )
        self.rig = rig.of_run(self.run, self.plan, self.settings, self.survey)
        paper = self.plan.get("paper", self.settings)
        self.paper_hardware: Mapping[str, Any] = paper["hardware"]
        self.paper_rig = rig.of_paper(paper["hardware"], paper["pools"])

    @cached_property
    def workloads(self) -> list[Workload]:
        found = []
        for name, first in {point["workload"]: point for point in self.run["summary"]}.items():
            own = curves.measured(self.run, name, self.rig.osd_hosts)
            sizes = {spot.test["block_size"] for curve in own for spot in curve.spots}
            same = [
                row
                for row in self.run["published"]
                if all(row.get(key) == first[key] for key in KIND)
                and row.get("block_size") in sizes
                and not (first["rate_iops"] or first["search"])
            ]
            found.append(Workload(name, own, curves.published(same, name)))
        return found

    @cached_property
    def headlines(self) -> list[Headline]:
        found = []
        for workload in self.workloads:
            sizes = list(dict.fromkeys(spot.test["block_size"] for spot in workload.spots))
            for size in sizes:
                ours, paper = (_best(each, size) for each in (workload.curves, workload.paper))
                assert ours
                label = workload.name + (f", {size_text(size)}" if len(sizes) > 1 else "")
                label += ", within its limit" if ours.peak.test.get("search") else ""
                found.append(Headline(label, ours.peak, paper.peak if paper else None, bottleneck.of(ours, self.rig)))
        return found

    @property
    def scales(self) -> dict[str, float]:
        """How many times larger the paper's cluster is, by each measure."""
        ours, theirs = self.rig, self.paper_rig
        return {
            "cluster": 1,
            "osd_host": len(theirs.osd_hosts) / len(ours.osd_hosts),
            "drive": theirs.drives / ours.drives,
        }

    def shares(self, headline: Headline) -> list[float]:
        return [headline.share * scale for scale in self.scales.values()] if headline.share else []

    def notes(self, workload: Workload) -> list[str]:
        points = [each for each in self.run["summary"] if each["workload"] == workload.name]
        shared, own = run_text.split_notes(points)
        return (
            shared + [f"{name}: {note}" for name, notes in own.items() for note in notes] + studies.thin_tails(points)
        )

    @property
    def coverage(self) -> tuple[int, int]:
        """How many measurements are valid, and how many are due. A search says for itself how far it is."""
        valid = [each for each in (*self.run["points"], *self.run["failures"]) if each["valid"]]
        points = [point for point in self.plan["points"] if not point.get("latency_limit")]
        due = len(points) * self.plan["iterations"] - len(self.run["spared"])
        return sum(not each.get("search") for each in valid), due * bool(
            {"benchmark", "experiment"} & {*self.run["stages"]}
        )

    @property
    def invalid(self) -> list[Mapping[str, Any]]:
        """Each says whether it was `replaced` by a later attempt."""
        standing = [{**each, "replaced": False} for key in KINDS.values() for each in self.run[key]]
        return [
            each for each in (*standing, *({**r, "replaced": True} for r in self.run["retried"])) if not each["valid"]
        ]


def _best(candidates: list[Curve], block_size: int) -> Curve | None:
    fitting = [curve for curve in candidates if curve.peak.test["block_size"] == block_size]
    return max(fitting, key=lambda curve: curve.peak.iops.mean, default=None)
