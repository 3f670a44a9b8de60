"""iperf3 along each planned path. Paths that share no host are measured together; at the end, all hosts at once."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from cephra.diagnosis import baseline_findings
from cephra.node.inventory.types import Link
from cephra.plan import roles
from cephra.plan.paths import NetworkPath
from cephra.results.types import Result
from cephra.run.measure import checks, load, measuring
from cephra.run.session import Outcome, Session
from cephra.tools import iperf
from cephra.tools.results import NoResult
from cephra.units import rate_text

RoundTrips = Mapping[str, Mapping[str, float | None]]
"""In seconds, by caller and address."""


def measure(session: Session) -> Outcome:
    rounds = session.plan.network_rounds
    count = sum(map(len, rounds))
    if not count:
        return Outcome("no paths planned")
    if session.test:
        return Outcome(f"would measure {count} paths", {"paths": count})
    assert session.recorder
    done = {name for name, _ in measuring.finished(session, "network")}
    round_trips = _round_trips(session)
    with measuring.observed(session):
        for paths in rounds:
            if todo := [path for path in paths if _name(path) not in done]:
                label = f"{todo[0].source} to {todo[0].target}" + (
                    f" and {len(todo) - 1} more" if len(todo) > 1 else ""
                )
                measuring.until_valid(session, label, partial(_round, session, label, todo, round_trips))
        for ring in session.plan.network_rings:
            label = f"{ring[0].network}, {len(ring)} hosts at once"
            if not all(_name(path, label) in done for path in ring):
                measuring.until_valid(session, label, partial(_ring, session, label, ring))
    results = measuring.finished(session, "network").values()
    session.recorder.note("findings", *(slow := list(baseline_findings.of_paths(results))))
    session.warnings += [] if session.is_accepting else baseline_findings.in_short(slow)
    rates = [result["bits_per_s"] or 0 for result in results if not result.get("together")]
    return Outcome(f"{count} paths, {rate_text(min(rates))} to {rate_text(max(rates))}", {"paths": count})


def _name(path: NetworkPath, workload: str | None = None) -> str:
    return (
        f"{path.source} to {path.target} ({workload or path.network}{f', port {path.port + 1}' if path.port else ''})"
    )


def _ends(session: Session, path: NetworkPath) -> list[Link]:
    network = getattr(session.plan.settings.networks, path.network)
    return [
        (links := session.survey.links(host, network))[path.port % len(links)] for host in (path.source, path.target)
    ]


def _processes(end: str, streams: int) -> list[str]:
    """One for each stream: before 3.16, iperf3 runs all the streams of a process on one core."""
    return [end, *(f"{end}{number}" for number in range(2, streams + 1))]


def _round_trips(session: Session) -> RoundTrips:
    paths = [path for paths in session.plan.network_rounds for path in paths]
    addresses = sorted({_ends(session, path)[1]["address"] for path in paths})
    session.progress.doing("round trips")
    callers = roles.in_order(path.source for path in paths)
    return session.fleet.call(callers, "cephra_probe.round_trips", 600, addresses=addresses)


def _ring(session: Session, label: str, paths: list[NetworkPath]) -> measuring.Results:
    return [
        ({**result, "name": _name(path, label), "workload": label, "together": True}, raw)
        for path, (result, raw) in zip(paths, _round(session, label, paths, {}), strict=True)
    ]


def _round(session: Session, label: str, paths: list[NetworkPath], round_trips: RoundTrips) -> measuring.Results:
    settings = session.plan.settings.baseline.network
    test: Result = {"runtime_s": int(settings.runtime), "streams": settings.streams}
    requests: dict[str, list[dict[str, object]]] = {}
    for path in paths:
        source, target = _ends(session, path)
        server = {"kind": "iperf-server", "address": target["address"], "interface": target["interface"]}
        client = {"kind": "iperf-client", "source": source["address"], "target": target["address"]}
        for host, end, request in ((path.target, "server", server), (path.source, "client", client)):
            names = enumerate(_processes(end, settings.streams))
            own = [{**request, "name": name, "stream": stream, "test": test} for stream, name in names]
            requests.setdefault(host, []).extend(own)
    everything = load.run(session, label, requests, test["runtime_s"])
    results = []
    for path in paths:
        ends = _ends(session, path)
        rtt_s = round_trips.get(path.source, {}).get(ends[1]["address"])
        results.append(_result(everything, path, {**test, "rtt_s": rtt_s}, ends))
    return results


def _result(everything: load.Load, path: NetworkPath, test: Result, ends: list[Link]) -> tuple[Result, dict[str, str]]:
    clients = [(path.source, name) for name in _processes("client", test["streams"])]
    servers = [(path.target, name) for name in _processes("server", test["streams"])]
    client, both = everything.only(*clients), everything.only(*clients, *servers)
    problems, rate, hosts = list(dict.fromkeys(both.problems)), None, (path.source, path.target)
    try:
        rate = None if problems else sum(iperf.parse(output.text) for output in client.outputs)
    except NoResult as error:
        problems.append(str(error))
    if rate == 0:
        problems.append("nothing arrived")
    interfaces = {f"{host} {link['interface']}" for host, link in zip(hosts, ends, strict=True)}
    flapped = {where for where in everything.window.flapped if where.partition(" (port ")[0] in interfaces}
    unwatched = [host for host in checks.unwatched(everything.window) if host in hosts]
    result: Result = {
        "kind": "network",
        "name": _name(path),
        "workload": path.network,
        "source": path.source,
        "target": path.target,
        **test,
        **client.as_result([]),
        **checks.verdict(
            [*checks.of_faults("tools", problems, "both ends ended well"), *checks.links(flapped, unwatched)]
        ),
        "use": {host: use for host, use in everything.window.means().items() if host in hosts},
        "bits_per_s": rate,
        **against_link(rate, ends),
    }
    return result, both.files()


def against_link(rate: float | None, ends: list[Link]) -> Result:
    """Compare a path's rate with the speed of its slower end.

    Of a bond, two hosts can count on one port only. More is the luck of the hash, and makes no path the better one.
    """
    speeds = [link.get("port_bits_per_s") or link["bits_per_s"] for link in ends]
    speed = min(filter(None, speeds)) if all(speeds) else None
    share = rate / speed if rate and speed else None
    if share and any("port_bits_per_s" in link for link in ends):
        share = min(share, 1)
    return {"link_bits_per_s": speed, "share_of_link": share}
