"""What a measurement must pass to be valid. docs/design/method.md lists these, with their tolerances."""

from __future__ import annotations

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from cephra.drivers.driver import InCounters
from cephra.node.ceph.counters import ClusterState
from cephra.results import figures
from cephra.results.types import ForeignLoad, Result
from cephra.run.sampling.window import Window
from cephra.tools.results import DIRECTIONS, Client, Rates
from cephra.units import size_text

WHOLE_WINDOW = 0.98
SKEW_SHARE, LEAST_SKEW_S = 0.05, 2.0
STALL_S, STALL_LATENCIES = 5.0, 10
FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 0.8, 1.1
COUNTER_TOLERANCE = 0.02
UNSEEN_S = 10
"""The longest that a host or the cluster may go unseen. Ceph itself reports every five seconds."""
FOREIGN_SHARE = 0.05
FULL_CORE = 0.85

States = Sequence[ClusterState]
"""The cluster's, one a second."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None
    """None where what it found is planned, or not ours to stop. That is a note. One that could not be made fails."""
    detail: str


def verdict(checks: Sequence[Check], notes: Sequence[str] = ()) -> Result:
    problems = list(dict.fromkeys(check.detail for check in checks if check.passed is False))
    return {
        "valid": not problems,
        "problems": problems,
        "notes": list(dict.fromkeys([*notes, *(check.detail for check in checks if check.passed is None)])),
        "checks": [{"name": check.name, "passed": check.passed, "detail": check.detail} for check in checks],
    }


def of_faults(name: str, faults: Sequence[str], otherwise: str) -> list[Check]:
    return [Check(name, False, fault) for fault in faults] or [Check(name, True, otherwise)]


def short_of(clients: Sequence[Client], expected: int, runtime_s: float) -> list[str]:
    """Faults of timed clients: each must be there, and have done I/O for the whole time."""
    problems = [] if len(clients) == expected else [f"{len(clients)} of {expected} clients reported"]
    return problems + [
        f"client {client.name} did I/O for {client.seconds:.1f} of {runtime_s:g} s"
        for client in clients
        if client.seconds < WHOLE_WINDOW * runtime_s
    ]


def errors_of(clients: Sequence[Client]) -> dict[str, int]:
    return dict(sorted(sum((Counter(client.errors) for client in clients), Counter[str]()).items()))


def spare_cpu(clients: Sequence[Client]) -> list[Check]:
    """Of a tool that cannot use more than one core."""
    if not (cores := [client.cores for client in clients if client.cores is not None]):
        return []
    if max(cores) < FULL_CORE:
        return [Check("generator", True, f"its busiest process took {max(cores):.0%} of a core")]
    return [Check("generator", None, "a client took nearly all of its one core; use more clients at a lower depth")]


def latency(clients: Sequence[Client]) -> float:
    """The slowest flow's mean. No window's edge is sharper than one I/O."""
    return max((flow.lat_mean_s or 0 for client in clients for flow in client.flows), default=0)


def together(skew_s: float, runtime_s: float, latency_s: float) -> Check:
    most = max(SKEW_SHARE * runtime_s, LEAST_SKEW_S) + latency_s
    return Check("start", skew_s <= most, f"the clients started {skew_s:.3f} s apart; {most:.1f} s would pass")


def ended_together(apart_s: float, runtime_s: float, spare_s: float) -> Check:
    """Of a load that was told to finish. `apart_s` is between the longest time measured and the shortest."""
    most = max(SKEW_SHARE * runtime_s, LEAST_SKEW_S) + spare_s
    return Check("end", apart_s <= most, f"the clients' times differ by {apart_s:.3f} s; {most:.1f} s would pass")


def flowing(stalls: Mapping[str, float], latency_s: float) -> list[Check]:
    most = max(STALL_S, STALL_LATENCIES * latency_s)
    faults = [f"{where} completed no I/O for {seconds:.0f} s" for where, seconds in stalls.items() if seconds > most]
    return of_faults("stalls", faults, f"I/O never paused for more than {most:.0f} s")


def _edge_share(client: Client) -> float:
    """By which share Little's law can be off for a client.

    The I/Os that are in flight as its window begins bring their whole latency into it, and those at its end take
    theirs out. In a stall, each of them is as slow as the slowest.
    """
    longest_s = max(max(max(flow.histogram, default=0) / 1e9, flow.lat_mean_s or 0) for flow in client.flows)
    return longest_s / min(flow.seconds for flow in client.flows)


def in_flight(clients: Sequence[Client], depth: int, held_back: str | None = None) -> Check:
    """Little's law. `held_back` says why the queues were not meant to stay full."""
    flows = [flow for client in clients for flow in client.flows]
    found = sum(flow.ios * (flow.lat_mean_s or 0) / flow.seconds for flow in flows)
    planned = len(clients) * depth
    edges = statistics.fmean(_edge_share(client) for client in clients if client.flows)
    fewest, most = max(FEWEST_IN_FLIGHT - edges, 0), MOST_IN_FLIGHT + edges
    if held_back and found <= most * planned:
        return Check("in_flight", None, held_back)
    detail = f"IOPS x latency is {found:.1f} I/Os in flight, of {planned}; {fewest:.0%} to {most:.0%} would pass"
    return Check("in_flight", fewest <= found / planned <= most, detail)


def unseen_s(times: Iterable[float], first: float, last: float) -> float:
    """The longest part of a span in which there is none of these times."""
    inside = sorted(time for time in times if first < time < last)
    return max(later - earlier for earlier, later in itertools.pairwise([first, *inside, last]))


def links(flapped: Collection[str], unwatched: Collection[str] = ()) -> list[Check]:
    faults = [f"the link of {where} went down" for where in sorted(flapped)]
    faults += [f"{', '.join(unwatched)} sent too few samples to tell whether its links stayed up"] if unwatched else []
    return of_faults("links", faults, "every link stayed up")


def unwatched(window: Window) -> list[str]:
    return [
        host
        for host, times in window.sampled.items()
        if not times or unseen_s(times, window.first, window.last) > UNSEEN_S
    ]


def disturbance(states: States, started: float, ended: float) -> str | None:
    """An OSD's absence shows in the monitors' map at once, or its return does later."""
    before = [state for state in states if state["time"] <= started][-1:]
    after = [state for state in states if state["time"] > ended][:1]
    during = [*before, *(state for state in states if started < state["time"] <= ended), *after]
    if down := sorted({name for state in during for name in state["down"]}):
        return f"{', '.join(down)} did not stay up"
    return "an OSD restarted" if len({state["newest_start"] for state in during}) > 1 else None


def osds(states: States, started: float, ended: float) -> Check:
    if fault := disturbance(states, started, ended):
        return Check("osds", False, fault)
    if not states or states[-1]["time"] <= ended:
        return Check("osds", False, "the OSDs were not seen again after the point")
    return Check("osds", True, "every OSD stayed up and in")


def placement(states: States, pools: Collection[str], started: float, ended: float, lag_s: float) -> list[Check]:
    during = [state for state in states if started <= state["time"] <= ended + lag_s]
    found = sorted({name for state in during for pool in pools for name in state["unclean"].get(pool, ())})
    if found:
        return [Check("pgs", False, f"placement groups were {', '.join(found[:4])}")]
    if (gap_s := unseen_s((state["time"] for state in during), started, ended + lag_s)) > UNSEEN_S or not during:
        return [Check("pgs", False, f"the placement groups were not watched for {gap_s:.0f} s of the point")]
    scrubbed = any(state["scrubbing"] for state in during)
    return [
        Check("pgs", True, "its placement groups stayed active+clean"),
        *([Check("scrubbing", None, "scrubbing went on")] if scrubbed else []),
    ]


@dataclass(frozen=True)
class Span:
    """Between which times the clients' measured I/O lies: all of it in `outer`, and nothing else in `inner`."""

    outer: tuple[float, float]
    inner: tuple[float, float]
    reported_at: float = math.inf
    """When the OSDs were asked for their counters afterwards and the manager had them, which ends the lag."""


def counters(
    states: States,
    pool: str,
    moved: Mapping[str, float],
    span: Span,
    lag_s: float,
    block_size: int,
    how: InCounters = "exactly",
) -> list[Check]:
    """Counters lag, so they give two bounds and no single figure. `moved` has the clients' bytes by direction."""
    known = sorted((state for state in states if pool in state["pools"]), key=lambda state: state["time"])
    before = [state for state in known if state["time"] <= span.outer[0]]
    after = [state for state in known if state["time"] >= min(span.outer[1] + lag_s, span.reported_at)]
    if not before or not after:
        return [Check("counters", False, "the totals could not be compared with Ceph's counters")]
    inside = [state for state in known if span.inner[0] + lag_s <= state["time"] <= span.inner[1]] or before[:1]
    if how == "as operations":
        asked, done = (
            moved["write"] / block_size,
            after[0]["pools"][pool]["writes"] - before[-1]["pools"][pool]["writes"],
        )
        detail = f"the clients count {asked:,.0f} discards, and Ceph's counters allow up to {done:,}"
        return [Check("counters", asked * (1 - COUNTER_TOLERANCE) <= done, detail)]
    rounding = math.ceil(block_size / 1024) * 1024 / block_size  # Ceph counts each I/O in whole KiB
    slack = COUNTER_TOLERANCE * sum(moved.values())
    checks = []
    for way in DIRECTIONS:
        most, least = (
            last["pools"][pool][f"{way}_bytes"] - first["pools"][pool][f"{way}_bytes"]
            for first, last in ((before[-1], after[0]), (inside[0], inside[-1]))
        )
        least = least if how == "exactly" else 0
        passed = least / rounding - slack <= moved[way] <= most + slack
        bounds = f"{size_text(max(least, 0))} to {size_text(max(most, 0))}"
        detail = f"the clients count {size_text(int(moved[way]))} of {way}s, and Ceph's counters allow {bounds}"
        checks += [Check("counters", passed, detail)] if moved[way] or not passed else []
    return checks


def foreign_load(
    states: States, started: float, ended: float, own: Rates, apart: Collection[str]
) -> ForeignLoad | None:
    """What other clients did in other pools, but for those `apart` on other OSDs. None if that was not seen."""
    during = sorted((state for state in states if started <= state["time"] <= ended), key=lambda state: state["time"])
    if len(during) < 2:
        return None
    (before, after), seconds = (
        (during[0]["other_pools"], during[-1]["other_pools"]),
        during[-1]["time"] - during[0]["time"],
    )
    moved = {
        pool: {key: max(total - before.get(pool, {}).get(key, 0), 0) for key, total in totals.items()}
        for pool, totals in after.items()
        if pool not in apart and totals != before.get(pool)
    }
    iops, bytes_per_s = (sum(each[key] for each in moved.values()) / seconds for key in ("ios", "bytes"))
    share = max(iops / max(own.get("iops", 0), 1), bytes_per_s / max(own.get("bytes_per_s", 0), 1))
    pools = sorted(moved, key=lambda pool: -moved[pool]["bytes"])
    return {"iops": iops, "bytes_per_s": bytes_per_s, "pools": pools, "share": share, "mattered": share > FOREIGN_SHARE}


def alone(foreign: ForeignLoad | None, tolerated: bool) -> list[Check]:
    if foreign and foreign["mattered"]:
        mend = "" if tolerated else "; stop them, or set cephra.run.foreign_load to note"
        return [Check("foreign_load", None if tolerated else False, figures.foreign_load(foreign) + mend)]
    return [Check("foreign_load", True, f"other clients did {FOREIGN_SHARE:.0%} as much at most")] if foreign else []
