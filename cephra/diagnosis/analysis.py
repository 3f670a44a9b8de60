"""A run as a report sees it: each workload beside the paper's, with its knees and limits."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from cephra import drivers
from cephra.diagnosis import baselines, bottleneck, caveats, curves, hardware
from cephra.diagnosis.curves import Curve, CurvePoint
from cephra.diagnosis.diagnosis import Diagnosis, diagnose
from cephra.errors import CephraError
from cephra.plan.survey import Survey
from cephra.ra import declared
from cephra.results import iterations
from cephra.results.folder import HostFigures, Shown, StoredInventory, StoredSettings
from cephra.results.record import Run
from cephra.results.types import PaperRow, Result, Summary
from cephra.results.validation import checked, require
from cephra.units import size_text

Setting = TypeVar("Setting")
KIND = ("tool", "mode", "read_percent")
SURVEYED = ("os", "kernel", "cpu", "cores", "threads", "numa_nodes", "memory", "addresses", "drives")
PLANNED = ("about", "hosts", "drives", "layout", "pools", "os", "config", "data", "iterations", "points")


class Invalid(Result):
    replaced: bool
    """By a later attempt."""


@dataclass(frozen=True)
class Headline:
    """A workload's best point at one block size, and the paper's best."""

    label: str
    ours: CurvePoint
    paper: CurvePoint | None
    limit: bottleneck.Limit
    curve: Curve = field(default_factory=lambda: Curve("", []))

    @property
    def share(self) -> float | None:
        return self.ours.iops.mean / self.paper.iops.mean if self.paper else None


@dataclass(frozen=True)
class Workload:
    name: str
    curves: list[Curve]
    paper: list[Curve]

    @property
    def spots(self) -> list[CurvePoint]:
        return [point for curve in self.curves for point in curve.spots]


class Analysis:
    def __init__(self, run: Run) -> None:
        self.run = run.as_json()
        self.plan, self.settings = run.old_plan(*PLANNED), run.read("settings.json", StoredSettings)
        for name, pool in self.plan["pools"].items():
            if pool["pg_num"] is None:
                raise CephraError(f"{run.folder / 'plan.json'} is damaged: `pools.{name}.pg_num` is null")
        self.survey = _survey(run, self.run.get("fsid", ""))
        self.folder = run
        self.has_variants = "experiment" in self.run or "tuning" in self.run
        """Then a point has a figure for each, and the run has no one diagnosis."""
        self.baselines: Shown = {**baselines.whole(self.run), **self.run["earlier_baselines"]}
        """The run, with an earlier run's baselines where it has none of its own."""
        self.rig = hardware.of_run(self.baselines, self.plan, self.settings, self.survey)
        paper = self.plan.get("paper", self.settings)
        self.paper_hardware = paper["hardware"]
        self.paper_rig = hardware.of_paper(paper["hardware"], paper["pools"])
        self.drives, self.network = baselines.drives(self.baselines), baselines.network(self.baselines)
        self.recorded_in = baselines.recorded_in(self.baselines)
        self._limits: dict[int, bottleneck.Limit] = {}

    @cached_property
    def workloads(self) -> list[Workload]:
        found = []
        for name, first in {point["workload"]: point for point in self.run["summary"]}.items():
            own = curves.measured(self.run, name, self.rig.osd_hosts)
            sizes = {point.test["block_size"] for curve in own for point in curve.spots}
            pool: PaperRow = {"pool": first.get("pool", "")}
            same = [
                row | pool
                for row in self.run["published"]
                if all(row.get(key) == first.get(key) for key in KIND)
                and row.get("block_size") in sizes
                and not (first["rate_iops"] or first["search"])
            ]
            found.append(Workload(name, own, curves.published(same, name)))
        return found

    @cached_property
    def headlines(self) -> list[Headline]:
        found = []
        for workload in self.workloads:
            sizes = list(dict.fromkeys(point.test["block_size"] for point in workload.spots))
            for size in sizes:
                ours, paper = (_best(each, size) for each in (workload.curves, workload.paper))
                assert ours
                label = workload.name + (f", {size_text(size)}" if len(sizes) > 1 else "")
                label += ", within its limit" if ours.peak.test.get("search") else ""
                found.append(Headline(label, ours.peak, paper.peak if paper else None, self.limit_of(ours), ours))
        return found

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self, self.folder)

    def setting(self, key: str, kind: type[Setting], default: Setting) -> Setting:
        """One top key of the run's settings. A run from before that key has the default."""
        try:
            if dataclasses.is_dataclass(kind):
                return declared.validate(kind, dict(self.settings).get(key, default))
            return TypeAdapter(kind).validate_python(dict(self.settings).get(key, default))
        except ValidationError as error:
            raise CephraError(f"{self.folder.folder / 'settings.json'}: {key}: {error.errors()[0]['msg']}") from None

    def limit_of(self, curve: Curve) -> bottleneck.Limit:
        """The bottleneck of a curve of `workloads`: on the paper's hardware if it is the paper's."""
        if id(curve) not in self._limits:
            is_papers = any(curve is each for workload in self.workloads for each in workload.paper)
            self._limits[id(curve)] = bottleneck.of(curve, self.paper_rig if is_papers else self.rig)
        return self._limits[id(curve)]

    def tool(self, workload: Workload) -> str:
        """Its driver's title. A run may have used a tool that is not installed here."""
        name = self.first_result(workload)["tool"]
        return drivers.DRIVERS[name].title if name in drivers.DRIVERS else name

    def first_result(self, workload: Workload) -> Result:
        """For the settings that all its points share."""
        return next(each for each in self.run["points"] if each["valid"] and each["workload"] == workload.name)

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

    def summary_of(self, point: CurvePoint) -> Summary:
        return self.summaries[point.test["name"]]

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        failures = iterations.summary(self.run["failures"], self.run["advice"])
        return {each["name"]: each for each in (*self.run["summary"], *failures)}

    def doubts(self, point: CurvePoint) -> list[str]:
        return [*self.summary_of(point)["doubts"], *self.run.get("doubts", ())]

    @property
    def doubts_on_headlines(self) -> list[str]:
        return caveats.grouped_doubts({line.label: self.doubts(line.ours) for line in self.headlines})

    def notes(self, workload: Workload) -> list[str]:
        points = [each for each in self.run["summary"] if each["workload"] == workload.name]
        shared, own = caveats.split_notes(points)
        return (
            shared + [f"{name}: {note}" for name, notes in own.items() for note in notes] + caveats.thin_tails(points)
        )

    def erratum(self, workload: Workload) -> str | None:
        return self.plan["about"].get("errata", {}).get(workload.name) if workload.paper else None

    @property
    def coverage(self) -> tuple[int, int]:
        """How many measurements are valid, and how many are due. A search says for itself how far it is."""
        valid = [each for each in (*self.run["points"], *self.run["failures"]) if each["valid"]]
        points = [point for point in self.plan["points"] if not point.get("latency_limit")]
        due = len(points) * self.plan["iterations"] - len(self.run["spared"])
        planned = [each for each in valid if not each.get("search") and each["iteration"] <= self.plan["iterations"]]
        return len(planned), due * bool({"benchmark", "experiment", "accept"} & {*self.run["stages"]})

    @cached_property
    def invalid(self) -> list[Invalid]:
        return [
            {**each, "replaced": replaced}
            for replaced, results in ((False, caveats.invalid(self.run)), (True, self.run["retried"]))
            for each in results
            if not each["valid"]
        ]


def _survey(run: Run, fsid: str) -> Survey:
    checked(stored := run.stored("inventory.json"), StoredInventory, path := run.folder / "inventory.json")
    for host, facts in stored["hosts"].items():
        require(facts, SURVEYED, f"`{host}` in {path}")
        checked(facts, HostFigures, f"`{host}` in {path}")
    return Survey(fsid, stored["roles"], stored["hosts"], cluster=stored.get("cluster"))


def _best(candidates: list[Curve], block_size: int) -> Curve | None:
    fitting = [curve for curve in candidates if curve.peak.test["block_size"] == block_size]
    return max(fitting, key=lambda curve: curve.peak.iops.mean, default=None)
