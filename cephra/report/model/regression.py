"""Whether a run has kept what an earlier one reached, as verdicts that can pass or fail a build."""

from __future__ import annotations

from typing import NamedTuple

from cephra.results import changes, figures, iterations
from cephra.results.changes import Judged
from cephra.results.folder import Shown
from cephra.results.types import Test

TOO_LARGE = 0.25
"""A loss of IOPS that does not pass, even if the noise is great enough to explain it."""
NAMES = {"iops": "IOPS", "lat_mean_s": "mean latency", "lat_p99_s": "p99", "lat_p9999_s": "p99.99"}


class Verdict(NamedTuple):
    met: bool | None
    """None where it cannot be judged."""
    text: str
    doubt: str | None = None


class Regression:
    """The changes from an earlier run, as `cephra compare` gives them. Failure tests are a comparison of their own."""

    def __init__(self, earlier: Shown, run: Shown) -> None:
        self.earlier = earlier["id"]
        self._changes: dict[iterations.Identity, list[Judged]] = {}
        for before, after in ((earlier["points"], run["points"]), (earlier["failures"], run["failures"])):
            base = changes.by_test(before)
            found = changes.between(base, [(run["id"], changes.by_test(after))], smallest_effect=0)
            by_name = iterations.grouped(found, lambda change: change["point"])
            self._changes |= {test: by_name.get(group[0]["name"], []) for test, group in base.items()}

    def of(self, test: Test) -> list[Judged]:
        """IOPS first. Empty if the earlier run lacks the test."""
        return self._changes.get(iterations.same_test(test), [])

    @property
    def lacking(self) -> Verdict:
        return Verdict(None, f"run {self.earlier} has no valid result of this test")


def verdict(change: Judged, tolerance: float, text: str) -> Verdict:
    """It is missed where `cephra compare`, with the tolerance as its smallest effect, says WORSE."""
    is_rate = change["figure"] == "iops"
    loss = -change["change"] if is_rate else change["change"]
    if loss <= tolerance:
        return Verdict(True, text)
    if change["verdict"] == "worse":
        return Verdict(False, text)
    if change["verdict"] == "unknown":
        return Verdict(None, f"{text}; its noise is unknown, as that takes benchmark.iterations of 2 or more")
    if is_rate and loss >= TOO_LARGE:
        return Verdict(None, f"{text}; the noise could hide even such a loss, so run more iterations")
    return Verdict(True, text, "the loss exceeds the limit, but not the noise")


def described(change: Judged) -> str:
    before, after = (figures.value(change["figure"], value) for value in (change["before"], change["after"]))
    return f"{NAMES[change['figure']]} {before} to {after}, {change['change']:+.1%} {interval(change)}".rstrip()


def interval(change: Judged) -> str:
    low, high = change["low"], change["high"]
    if low is None or high is None:
        return ""
    return f"({low:+.1%} to {high:+.1%})" if high < 10 else f"(from {low:+.1%})"
