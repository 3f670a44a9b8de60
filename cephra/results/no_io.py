"""Results that are stored as valid, although they have a rate of zero or lack their reads or writes.

Such a result reads as invalid, so it is in no mean or curve. Its key `no_io` tells the verdicts not to pass it over.
"""

from __future__ import annotations

from collections.abc import Iterable

from cephra.drivers.point import READING
from cephra.results.types import NoIo, Result
from cephra.tools.results import DIRECTIONS, by_direction


def marked(result: Result) -> Result:
    """Return the result as invalid if it did no I/O, and otherwise unchanged."""
    fault = find_fault(result) if result["valid"] else None
    if fault is None:
        return result
    kind, problem = fault
    return {**result, "valid": False, "no_io": kind, "problems": [problem]}


def find_fault(result: Result) -> tuple[NoIo, str] | None:
    """Say whether a rate is zero or missing, and which one. None if the result has all its rates."""
    if result.get("kind") == "network":
        if result["bits_per_s"] is None:
            return "missing", "it has no rate"
        if result["bits_per_s"] == 0:
            return "zero", "it carried no data"
        return None
    measured = by_direction(result)
    for direction, rates in measured.items():
        if rates["iops"] == 0:
            return "zero", f"it completed no {direction}s (0 IOPS)"
    for expected in _expected_directions(result):
        if expected not in measured:
            return "missing", f"it has no figures for its {expected}s"
    if not measured and ("read" in result or "write" in result):
        return "missing", "it has no figures for reads or writes"
    return None


def _expected_directions(result: Result) -> list[str]:
    """The directions that the result's mode calls for, as far as the mode tells."""
    if result.get("read_percent") is not None:
        return list(DIRECTIONS)
    operations = result.get("options", {}).get("mix", {})
    if operations:
        return sorted({"read" if operation in READING else "write" for operation in operations})
    if result.get("mode") in READING:
        return ["read"]
    return []


def among(results: Iterable[Result]) -> list[Result]:
    """Select the results that were marked."""
    return [result for result in results if "no_io" in result]


def is_zero(result: Result) -> bool:
    """Whether it was marked for a rate of zero. That is a known failure, whereas a missing rate is unknown."""
    return result.get("no_io") == "zero"


def describe(result: Result) -> str:
    """Say what is wrong with a marked result, and in which iteration."""
    problem = result["problems"][0]
    if "iteration" in result:
        return f"in iteration {result['iteration']}, {problem}"
    return problem
