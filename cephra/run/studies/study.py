"""What a study is, and what it measures with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cephra.model.point import Point
from cephra.results.folder import Conclusion
from cephra.results.types import Result
from cephra.run.measure import measuring
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import Task
from cephra.run.session import Session
from cephra.run.studies.sweep import Sweep


class Bench:
    """The cluster while it is observed and held still."""

    def __init__(self, session: Session, conditions: Conditions) -> None:
        self.session, self.conditions = session, conditions
        self.later_s = 0.0
        """The estimate for the parts that come after the one at work."""

    def measure(self, tasks: list[Task], labels: Mapping[str, object] = {}, own_s: float = 0) -> list[str]:
        """Measure points, each with the number of its iteration, and say why any was given up.

        `labels` become keys of each result. `own_s` is the estimate for what the caller measures after these.
        """
        sweep = Sweep(self.session, self.conditions, tasks, labels, sparing=True)
        sweep.later_s = own_s + self.later_s
        sweep.run()
        return sweep.lost

    def results(self) -> list[Result]:
        """The run's valid measurements, also those from before it was resumed."""
        return list(measuring.finished(self.session, "ceph").values())

    def conclude(
        self, study: str, name: str, text: str, header: Sequence[str] = (), rows: Sequence[Sequence[str]] = ()
    ) -> None:
        """Keep what was found, for the report. It replaces an earlier conclusion of this name."""
        recorder = self.session.recorder
        assert recorder
        others = [each for each in recorder.noted("conclusions") if each["name"] != name]
        cells = [list(map(str, row)) for row in rows]
        found: Conclusion = {"study": study, "name": name, "text": text, "header": list(header), "rows": cells}
        recorder.update(conclusions=[*others, found])
        self.session.progress.line(f"{name}: {text}")


class Part(NamedTuple):
    seconds: float
    """An estimate."""
    run: Callable[[Bench], list[str]]
    """Returns why any measurement was given up."""


class Study(NamedTuple):
    takes: Callable[[Point], bool]
    """Whether a point of the plan is its own."""
    parts: Callable[[Session, list[Point], list[Task]], list[Part]]
    """Its work, given its points and their iterations that the run lacks. It is asked before anything is measured."""
