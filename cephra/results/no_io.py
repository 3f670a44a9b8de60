"""Results that are stored as valid, although they have a rate of zero or lack their reads or writes.

Such a result reads as invalid, so it is in no mean or curve. Its key `no_io` tells the verdicts not to pass it over.
"""

from __future__ import annotations

from collections.abc import Iterable

from cephra.model.point import READING
from cephra.results.types import NoIo, Result, Test
from cephra.tools.results import by_direction

MOVING_DATA = ("read", "write", "randread", "randwrite", "randrw", "rw", "get", "put")
SURE_OF_A_TURN = 10
"""If a direction should get so many I/Os, the chance that it gets none is below one in 20,000."""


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
        if rates.get("bytes_per_s") == 0 and result.get("block_size") and result.get("mode") in MOVING_DATA:
            return "zero", f"its {direction}s moved no data"
    for expected, share in expected_directions(result).items():
        if expected not in measured and not _may_be_chance(result, share):
            return "missing", f"it has no figures for its {expected}s"
    if not measured and ("read" in result or "write" in result):
        return "missing", "it has no figures for reads or writes"
    return None


def expected_directions(test: Test) -> dict[str, float]:
    """The directions that a test's mode calls for, as far as the mode tells. Each has its share of the I/Os."""
    read_percent = test.get("read_percent")
    operations = test.get("options", {}).get("mix")
    if operations:
        read_percent = sum(percent for operation, percent in operations.items() if operation in READING)
    elif read_percent is None and test.get("mode") in READING:
        read_percent = 100
    if read_percent is None:
        return {}
    shares = {"read": read_percent / 100, "write": 1 - read_percent / 100}
    return {direction: share for direction, share in shares.items() if share > 0}


def _may_be_chance(result: Result, share: float) -> bool:
    """Whether a mix did so few I/Os that a direction with this share need not have had a turn."""
    ios = sum(rates.get("ios", 0) for rates in by_direction(result).values())
    return share < 1 and 0 < ios * share < SURE_OF_A_TURN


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
