"""The parts that a run's baselines found slow, one line for each, however many of its tests show it."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.diagnosis import baselines, slow_paths
from cephra.model.results import DriveResult, NetworkResult, OsdResult
from cephra.results.head import SlowPart
from cephra.results.run import Run
from cephra.stats import iterations


def describe_slow_parts(run: Run) -> list[str]:
    """Give a line for each slow drive, each host's slow link and each other slow path, the worst first."""
    if not run.head.findings:
        return []
    parts = _name_parts(run)
    worst_first = sorted(run.head.findings, key=lambda slow: slow.share)
    lines = []
    for part, records in iterations.group_by(worst_first, lambda slow: parts.get(slow.name, slow.name)).items():
        lines.append(_describe_part(part, records))
    return lines


def _describe_part(part: str, worst_first: Sequence[SlowPart]) -> str:
    tests = {slow.name for slow in worst_first}
    if len(tests) == 1:
        return worst_first[0].text
    return f"Slow in {len(tests)} tests: {part}. At worst, {worst_first[0].text}"


def _name_parts(run: Run) -> dict[str, str]:
    """Name the part that each result of the run's baselines has tested, by the result's name."""
    own = baselines.collect_own(run)
    on_drives: list[DriveResult | OsdResult] = [*own.drives, *own.osds]
    parts = {result.name: f"the drive {result.host} {result.path}" for result in on_drives if result.path}
    parts |= {result.name: f"{result.osd} on {result.host}" for result in own.osds if not result.path}
    slow_names = {slow.name for slow in run.head.findings}
    for name, paths in baselines.group_paths(own.paths).items():
        network = name.partition(",")[0]  # the paths of all hosts at once are named like `public, 3 hosts at once`
        parts |= _name_links(network, paths.results, slow_names)
    return parts


def _name_links(network: str, paths: Sequence[NetworkResult], slow_names: set[str]) -> dict[str, str]:
    """Put each slow path down to the whole network, or to a host that has no sound path in that direction."""
    if all(path.name in slow_names for path in paths):
        together = ", while all hosts send" if paths[0].together else ""
        return {path.name: f"every path ({network}{together})" for path in paths}
    at_fault = slow_paths.find_ends_at_fault(paths, slow_names)
    parts = {}
    for path in paths:
        if (path.source, "from") in at_fault:
            parts[path.name] = f"the paths of {path.source} ({network})"
        elif (path.target, "to") in at_fault:
            parts[path.name] = f"the paths of {path.target} ({network})"
    return parts
