"""What a load's clients and hosts must pass to be valid. docs/design/method.md lists the tolerances."""

from __future__ import annotations

import itertools
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cephra.model.results import Check
from cephra.run.measure.output import Load, Parsed, measure_io_skew
from cephra.run.sampling.window import Window
from cephra.tools.results import Client

WHOLE_WINDOW = 0.98
"""A client must do I/O for this share of the runtime."""
SKEW_SHARE = 0.05
LEAST_SKEW_S = 2.0
"""Clients may start or end apart by `SKEW_SHARE` of the runtime, or by this much if that is more."""
STALL_S = 5.0
STALL_LATENCIES = 10
"""I/O may pause for `STALL_S`, or for this many mean latencies if that is longer."""
FEWEST_IN_FLIGHT = 0.8
MOST_IN_FLIGHT = 1.1
"""The bounds on the I/Os in flight, as shares of those that were planned."""
UNSEEN_S = 10
"""The longest that a host or the cluster may go unseen. Ceph itself reports every five seconds."""
FULL_CORE = 0.85


class Verdict(NamedTuple):
    """What an attempt's checks amount to, as the fields of its result."""

    valid: bool
    problems: list[str]
    notes: list[str]
    checks: list[Check]


def reach_verdict(checks: Sequence[Check], notes: Sequence[str] = ()) -> Verdict:
    """Sum up checks. One that failed is a problem, and one that neither passed nor failed is a note."""
    problems = [check.detail for check in checks if check.passed is False]
    all_notes = [*notes, *(check.detail for check in checks if check.passed is None)]
    return Verdict(not problems, list(dict.fromkeys(problems)), list(dict.fromkeys(all_notes)), list(checks))


def have_passed(checks: Iterable[Check]) -> bool:
    return all(check.passed for check in checks)


def fail_for_each(name: str, faults: Sequence[str], otherwise: str) -> list[Check]:
    """Give a failed check for each fault, or one passed check if there is none."""
    return [Check(name, False, fault) for fault in faults] or [Check(name, True, otherwise)]


def check_timed_load(
    load: Load, parsed: Parsed, jobs: int, runtime_s: float, expects_pauses: bool = False
) -> list[Check]:
    """Check that `jobs` clients ran together, each for `runtime_s`. The checks end at the first kind of fault."""
    checks = fail_for_each("tools", parsed.problems, "every tool ended well")
    if parsed.problems:
        return checks
    clients = parsed.clients
    if errors := count_errors(clients):
        listed = ", ".join(f"{count:,} x {status}" for status, count in errors.items())
        checks.append(Check("errors", False, f"requests failed: {listed}"))
    shortfalls = list_short_clients(clients, jobs, runtime_s)
    checks += fail_for_each("clients", shortfalls, f"all {jobs} clients ran for the whole window")
    if shortfalls:
        return checks
    skew_s = max(load.start_skew_s, measure_io_skew(clients) or 0)
    latency_s = find_slowest_mean_latency(clients)
    checks.append(check_start(skew_s, runtime_s, latency_s))
    if not expects_pauses:
        checks += check_stalls(
            {f"{output.host}: {output.name}": output.stalled_s for output in load.outputs}, latency_s
        )
    if load.finished and runtime_s:
        seconds = [client.seconds for client in clients]
        checks.append(check_end(max(seconds) - min(seconds), min(seconds), skew_s + latency_s))
    return checks


def list_short_clients(clients: Sequence[Client], expected: int, runtime_s: float) -> list[str]:
    """Say which clients are missing, or did not do I/O for the whole time."""
    problems = []
    if len(clients) != expected:
        problems.append(f"{len(clients)} of {expected} clients reported")
    for client in clients:
        if client.seconds < WHOLE_WINDOW * runtime_s:
            problems.append(f"client {client.name} did I/O for {client.seconds:.1f} of {runtime_s:g} s")
    return problems


def count_errors(clients: Sequence[Client]) -> dict[str, int]:
    """Count the requests that failed, by their status."""
    errors: Counter[str] = Counter()
    for client in clients:
        errors += Counter(client.errors)
    return dict(sorted(errors.items()))


def check_spare_cpu(clients: Sequence[Client]) -> list[Check]:
    """Note if a tool that cannot use more than one core has used nearly all of that. Other tools get no check."""
    cores = [client.cores for client in clients if client.cores is not None]
    if not cores:
        return []
    if max(cores) < FULL_CORE:
        return [Check("generator", True, f"its busiest process took {max(cores):.0%} of a core")]
    return [Check("generator", None, "a client took nearly all of its one core; use more clients at a lower depth")]


def find_slowest_mean_latency(clients: Sequence[Client]) -> float:
    """Return the highest mean latency of any flow. No window's edge is sharper than that."""
    return max((flow.lat_mean_s or 0 for client in clients for flow in client.flows), default=0)


def check_start(skew_s: float, runtime_s: float, latency_s: float) -> Check:
    """Check that the clients started together."""
    most = max(SKEW_SHARE * runtime_s, LEAST_SKEW_S) + latency_s
    return Check("start", skew_s <= most, f"the clients started {skew_s:.3f} s apart; {most:.1f} s would pass")


def check_end(apart_s: float, runtime_s: float, spare_s: float) -> Check:
    """Check that clients which were told to finish did so together. Their times differ by `apart_s` at most."""
    most = max(SKEW_SHARE * runtime_s, LEAST_SKEW_S) + spare_s
    return Check("end", apart_s <= most, f"the clients' times differ by {apart_s:.3f} s; {most:.1f} s would pass")


def check_stalls(longest_pauses: dict[str, float], latency_s: float) -> list[Check]:
    """Check that no process went for long without completing an I/O."""
    most = max(STALL_S, STALL_LATENCIES * latency_s)
    faults = [
        f"{process} completed no I/O for {seconds:.0f} s"
        for process, seconds in longest_pauses.items()
        if seconds > most
    ]
    return fail_for_each("stalls", faults, f"I/O never paused for more than {most:.0f} s")


def check_in_flight(clients: Sequence[Client], depth: int, why_not_full: str | None = None) -> Check:
    """Check by Little's law that the queues stayed full. If they were not meant to, `why_not_full` becomes a note."""
    flows = [flow for client in clients for flow in client.flows]
    in_flight = sum(flow.ios * (flow.lat_mean_s or 0) / flow.seconds for flow in flows)
    planned = len(clients) * depth
    edge_error = statistics.fmean(_estimate_edge_error(client) for client in clients if client.flows)
    fewest = max(FEWEST_IN_FLIGHT - edge_error, 0)
    most = MOST_IN_FLIGHT + edge_error
    if why_not_full and in_flight <= most * planned:
        return Check("in_flight", None, why_not_full)
    detail = f"IOPS x latency is {in_flight:.1f} I/Os in flight, of {planned}; {fewest:.0%} to {most:.0%} would pass"
    return Check("in_flight", fewest <= in_flight / planned <= most, detail)


def _estimate_edge_error(client: Client) -> float:
    """Return the share by which Little's law can be off for a client.

    The I/Os that are in flight as its window begins bring their whole latency into it, and those at its end take
    theirs out. In a stall, each of them is as slow as the slowest.
    """
    longest_s = 0.0
    for flow in client.flows:
        slowest_ns = max(flow.histogram, default=0)
        longest_s = max(longest_s, slowest_ns / 1e9, flow.lat_mean_s or 0)
    return longest_s / min(flow.seconds for flow in client.flows)


def find_longest_gap_s(times: Iterable[float], first: float, last: float) -> float:
    """Return the longest stretch between `first` and `last` in which there is none of these times."""
    inside = sorted(time for time in times if first < time < last)
    return max(later - earlier for earlier, later in itertools.pairwise([first, *inside, last]))


def check_links(flapped: Collection[str], unwatched_hosts: Collection[str] = ()) -> list[Check]:
    """Check that no link went down, and that every host was watched well enough to tell."""
    faults = [f"the link of {link} went down" for link in sorted(flapped)]
    if unwatched_hosts:
        faults.append(f"{', '.join(unwatched_hosts)} sent too few samples to tell whether its links stayed up")
    return fail_for_each("links", faults, "every link stayed up")


def list_unwatched_hosts(window: Window) -> list[str]:
    """List the hosts whose samples of a load are missing or have a long gap."""
    return [
        host
        for host, times in window.sampled.items()
        if not times or find_longest_gap_s(times, window.first, window.last) > UNSEEN_S
    ]
