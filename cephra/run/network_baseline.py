"""iperf3 along each planned path. Paths that share no host are measured together."""

from __future__ import annotations

from typing import Any

from cephra.errors import Problems
from cephra.plan.paths import NetworkPath
from cephra.ra.units import rate_text
from cephra.run import load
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
    rates = [result["bits_per_s"] for paths in rounds for result in _round(session, paths)]
    return Outcome(f"{count} paths, {rate_text(min(rates))} to {rate_text(max(rates))}", {"paths": count})


def _round(session: Session, paths: list[NetworkPath]) -> list[dict[str, Any]]:
    settings = session.plan.settings
    test = {"runtime_s": int(settings.baseline.network.runtime), "streams": settings.baseline.network.streams}
    requests: dict[str, list[dict[str, Any]]] = {}
    for path in paths:
        network = getattr(settings.networks, path.network)
        source, target = (session.survey.address(host, network) for host in (path.source, path.target))
        requests[path.target] = [{"kind": "iperf-server", "name": "server", "address": target, "test": test}]
        requests[path.source] = [
            {"kind": "iperf-client", "name": "client", "source": source, "target": target, "test": test}
        ]
    label = f"{paths[0].source} to {paths[0].target}" + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    everything = load.run(session, label, requests, test["runtime_s"])
    results = [_result(everything, path, test) for path in paths]
    session.keep(*results)
    if faults := [f"{result['name']}: {problem}" for result, _ in results for problem in result["problems"]]:
        raise Problems(faults)
    return [result for result, _ in results]


def _result(everything: load.Load, path: NetworkPath, test: dict[str, int]) -> tuple[dict[str, Any], dict[str, str]]:
    client = everything.only((path.source, "client"))
    both = everything.only((path.source, "client"), (path.target, "server"))
    problems, rate = both.problems, None
    try:
        rate = None if problems else iperf.parse(client.outputs[0].text)
    except NoResult as error:
        problems.append(str(error))
    result = {
        "kind": "network",
        "name": f"{path.source} to {path.target} ({path.network})",
        "workload": path.network,
        "source": path.source,
        "target": path.target,
        **test,
        **client.as_result(problems),
        "bits_per_s": rate,
    }
    return result, both.files()
