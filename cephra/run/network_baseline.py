"""iperf3 along each planned path. Paths that share no host are measured together."""

from __future__ import annotations

from functools import partial
from typing import Any

from cephra.plan.paths import NetworkPath
from cephra.ra.units import rate_text
from cephra.run import checks, findings, load, measuring
from cephra.run.session import Outcome, Session
from cephra.tools import iperf
from cephra.tools.results import NoResult


def measure(session: Session) -> Outcome:
    rounds = session.plan.network_rounds
    count = sum(map(len, rounds))
    if not count:
        return Outcome("no paths planned")
    if session.test:
        return Outcome(f"would measure {count} paths", {"paths": count})
    assert session.recorder
    done = {name for name, _ in measuring.finished(session, "network")}
    with measuring.observed(session):
        for paths in rounds:
            if todo := [path for path in paths if _name(path) not in done]:
                label = f"{todo[0].source} to {todo[0].target}" + (
                    f" and {len(todo) - 1} more" if len(todo) > 1 else ""
                )
                measuring.until_valid(session, label, partial(_round, session, label, todo))
    results = measuring.finished(session, "network").values()
    session.recorder.note("findings", *(slow := list(findings.of_paths(results))))
    session.warnings += findings.in_short(slow)
    rates = [result["bits_per_s"] for result in results]
    return Outcome(f"{count} paths, {rate_text(min(rates))} to {rate_text(max(rates))}", {"paths": count})


def _name(path: NetworkPath) -> str:
    return f"{path.source} to {path.target} ({path.network}{f', port {path.port + 1}' if path.port else ''})"


def _ends(session: Session, path: NetworkPath) -> list[dict[str, Any]]:
    network = getattr(session.plan.settings.networks, path.network)
    return [
        (links := session.survey.links(host, network))[path.port % len(links)] for host in (path.source, path.target)
    ]


def _round(session: Session, label: str, paths: list[NetworkPath]) -> measuring.Results:
    settings = session.plan.settings.baseline.network
    test = {"runtime_s": int(settings.runtime), "streams": settings.streams}
    requests: dict[str, list[dict[str, Any]]] = {}
    for path in paths:
        source, target = (link["address"] for link in _ends(session, path))
        requests[path.target] = [{"kind": "iperf-server", "name": "server", "address": target, "test": test}]
        requests[path.source] = [
            {"kind": "iperf-client", "name": "client", "source": source, "target": target, "test": test}
        ]
    everything = load.run(session, label, requests, test["runtime_s"])
    return [_result(everything, path, test, _ends(session, path)) for path in paths]


def _result(
    everything: load.Load, path: NetworkPath, test: dict[str, int], ends: list[dict[str, Any]]
) -> tuple[dict[str, Any], dict[str, str]]:
    client = everything.only((path.source, "client"))
    both = everything.only((path.source, "client"), (path.target, "server"))
    problems, rate, hosts = both.problems, None, (path.source, path.target)
    try:
        rate = None if problems else iperf.parse(client.outputs[0].text)
    except NoResult as error:
        problems.append(str(error))
    if rate == 0:
        problems.append("nothing arrived")
    flapped = {
        f"{host} {link['interface']}" for host, link in zip(hosts, ends, strict=True)
    } & everything.window.flapped
    speeds = [link["bits_per_s"] for link in ends]
    link = min(speeds) if all(speeds) else None
    result = {
        "kind": "network",
        "name": _name(path),
        "workload": path.network,
        "source": path.source,
        "target": path.target,
        **test,
        **client.as_result([]),
        **checks.verdict([*checks.of_faults("tools", problems, "both ends ended well"), *checks.links(flapped)]),
        "use": {host: use for host, use in everything.window.means().items() if host in hosts},
        "bits_per_s": rate,
        "link_bits_per_s": link,
        "share_of_link": rate / link if rate and link else None,
    }
    return result, both.files()
