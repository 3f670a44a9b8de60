"""A run's workloads beside the paper's, and the best point of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cephra.diagnosis import curves
from cephra.diagnosis.bottleneck import Bottleneck, find_bottleneck
from cephra.diagnosis.curves import Curve, CurvePoint
from cephra.diagnosis.hardware import Resources
from cephra.model.paper import PaperRow
from cephra.model.results import Summary
from cephra.results.run import Run
from cephra.units import size_text


@dataclass(frozen=True)
class Workload:
    """The curves that a run measured of one workload, and those that the paper has of the same tests."""

    name: str
    curves: list[Curve]
    paper: list[Curve]

    @property
    def points(self) -> list[CurvePoint]:
        """The measured points of all its curves."""
        return [point for curve in self.curves for point in curve.points]


@dataclass(frozen=True)
class Headline:
    """A workload's best curve at one block size, beside the paper's best point."""

    label: str
    curve: Curve
    paper: CurvePoint | None
    bottleneck: Bottleneck

    @property
    def ours(self) -> CurvePoint:
        """The run's best point."""
        return self.curve.peak

    @property
    def share(self) -> float | None:
        """The run's best as a share of the paper's."""
        return self.ours.iops.mean / self.paper.iops.mean if self.paper else None


def list_workloads(run: Run, osd_hosts: Sequence[str]) -> list[Workload]:
    """List the workloads that have a valid point, in the order of the plan."""
    workloads = []
    for name, summary in {summary.workload: summary for summary in run.summary}.items():
        measured = curves.from_results(run.points, name, osd_hosts)
        sizes = {curve.peak.test.block_size for curve in measured}
        rows = [row for row in run.plan.published if row.block_size in sizes and _is_comparable(row, summary)]
        workloads.append(Workload(name, measured, curves.from_paper(rows, name, summary.point.pool)))
    return workloads


def _is_comparable(row: PaperRow, summary: Summary) -> bool:
    """Tell whether a paper's row is of the same kind of test. The papers' clients are held to no rate or latency."""
    test = summary.point
    if test.rate_iops or summary.search:
        return False
    return (row.tool, row.mode, row.read_percent) == (test.tool, test.mode, test.read_percent)


def list_headlines(workload: Workload, hardware: Resources) -> list[Headline]:
    """Make one headline for each of a workload's block sizes."""
    best_curves = _find_best_by_size(workload.curves)
    best_of_paper = _find_best_by_size(workload.paper)
    headlines = []
    for size, curve in best_curves.items():
        label = workload.name
        if len(best_curves) > 1:
            label += f", {size_text(size)}"
        if curve.peak.search:
            label += ", within its limit"
        paper = best_of_paper[size].peak if size in best_of_paper else None
        headlines.append(Headline(label, curve, paper, find_bottleneck(curve, hardware)))
    return headlines


def _find_best_by_size(candidates: Sequence[Curve]) -> dict[int, Curve]:
    best: dict[int, Curve] = {}
    for curve in candidates:
        size = curve.peak.test.block_size
        if size not in best or curve.peak.iops.mean > best[size].peak.iops.mean:
            best[size] = curve
    return best
