"""The rule by which a point may end before its runtime."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cephra.model.setting import Choice, Count, Percent, Seconds, Size, key


@dataclass(frozen=True)
class UntilSteady:
    """Ends a point before its `runtime` once it is steady, and leaves out iterations once they agree."""

    min_runtime_s: int = key(Seconds(least=10), "No point is measured for less. At least 10 s.", name="min_runtime")
    precision_percent: float = key(
        Percent(most=50),
        "In percent: how wide, to each side, the 95% confidence interval of a point's throughput may be.",
        default=2,
        name="precision",
    )
    min_iterations: int = key(Count(least=2, most=100), "No iteration is left out before so many are done.", default=2)
    min_written: int | None = key(
        Size(),
        "No point that writes ends before its clients have written this much. Make it more than the drives' caches.",
        default=None,
    )
    pilot: bool = False
    """Whether the workload of this point begins with a pilot. `for_workload` sets it."""
    pilot_for: str = key(
        Choice(("writes", "all", "none")),
        "Which workloads begin with their heaviest point at full length, to learn how long the others must run.",
        default="writes",
        name="pilot",
    )

    @property
    def precision(self) -> float:
        """The widest confidence interval as a share of the mean."""
        return self.precision_percent / 100

    def for_workload(self, writes: bool, moves_data: bool) -> UntilSteady:
        """Give the rule as it holds for the points of one workload."""
        return replace(
            self,
            min_written=self.min_written if writes and moves_data else None,
            pilot=self.pilot_for == "all" or (self.pilot_for == "writes" and writes),
            pilot_for=UntilSteady.pilot_for,
        )

    def as_json(self) -> dict[str, object]:
        """Give one point's rule as plans and results store it."""
        return {
            "min_runtime_s": self.min_runtime_s,
            "precision": self.precision,
            "min_iterations": self.min_iterations,
            "min_written": self.min_written,
            "pilot": self.pilot,
        }
