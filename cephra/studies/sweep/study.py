"""The study that measures every point that no other study wants."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import Block
from cephra.model.point import Point
from cephra.studies.bench import Agenda, OpenRun, RunResults, list_missing
from cephra.studies.study import Part, Study
from cephra.studies.sweep import section


class Sweep(Study):
    """Measures each steady load for each iteration. Its chapters have the details that any such load can have."""

    def select_points(self, points: Sequence[Point], agenda: Agenda) -> list[Point]:
        return [point for point in points if not point.study]

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        tasks = list_missing(points, iterations, run.results())
        seconds = sum(self.estimate_s(point, 1) for point, _ in tasks)
        return [Part(seconds, lambda bench: bench.measure(tasks))]

    def chapters(self, run: RunResults) -> list[Block]:
        return [
            *section.show_fixed_rates(run),
            *section.show_further_latencies(run),
            *section.show_loads_beside(run),
            *section.show_early_ends(run),
        ]

    def alerts(self, run: RunResults) -> list[str]:
        names = dict.fromkeys(result.name for result in run.points if result.valid and result.kept_up is False)
        return [f"{name}: the cluster did not keep up with the rate." for name in names]
