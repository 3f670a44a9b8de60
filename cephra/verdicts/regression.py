"""Whether a run has kept what an earlier one reached, as verdicts that can pass or fail a build."""

from __future__ import annotations

from typing import NamedTuple

from cephra.results import figures, iterations, no_io
from cephra.results.folder import Shown
from cephra.results.types import Compared, Result, Test
from cephra.verdicts import changes
from cephra.verdicts.changes import Judged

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
        self._before: changes.Tests = {}
        self._after: changes.Tests = {}
        self._changes: dict[iterations.Identity, list[Judged]] = {}
        for before, after in ((earlier["points"], run["points"]), (earlier["failures"], run["failures"])):
            base, later = changes.by_test(before), changes.by_test(after)
            found = changes.between(base, [(run["id"], later)], smallest_effect=0)
            by_name = iterations.grouped(found, lambda change: change["point"])
            self._before |= base
            self._after |= later
            self._changes |= {test: by_name.get(group[0]["name"], []) for test, group in base.items()}

    @property
    def tests(self) -> list[Result]:
        """One result of each test of the later run, including the tests that did no I/O."""
        return [results[0] for results in self._after.values()]

    def of(self, test: Test, figure: Compared) -> Judged | Verdict | None:
        """The change in one figure, or a verdict if there is no change to judge. None if the tool lacks the figure."""
        key = iterations.same_test(test)
        for result in self._after.get(key, ()):
            if no_io.is_zero(result):
                return Verdict(False, no_io.describe(result))
        if key not in self._before or key not in self._after:
            return Verdict(None, f"run {self.earlier} has no valid result of this test")
        reason = changes.obstacle(self._before[key], self._after[key], figure)
        if reason:
            return Verdict(None, f"{NAMES[figure]} cannot be compared: {reason}")
        return next((change for change in self._changes[key] if change["figure"] == figure), None)

    def verdicts(self, test: Test, tolerance: float) -> list[Verdict]:
        """Judge each figure of a test. A verdict that holds for several of them is given once."""
        found = []
        for figure in changes.COMPARED:
            change = self.of(test, figure)
            if isinstance(change, Verdict):
                found.append(change)
            elif change is not None:
                found.append(verdict(change, tolerance, described(change)))
        return list(dict.fromkeys(found))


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
