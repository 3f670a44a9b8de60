"""The rack: its kinds of host and their networks, for the drawing; and the bill of materials."""

from __future__ import annotations

import contextlib
import ipaddress
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cephra.diagnosis.analysis import Analysis
from cephra.english import counted, some_of
from cephra.plan import roles
from cephra.plan.differences import links_text
from cephra.report.text.layout import Table, tabulate
from cephra.results import iterations
from cephra.units import rate_text, size_text

ROLES = {"osd": "OSD", "mon": "monitor", "rgw": "gateway", "mds": "MDS", "client": "load"}


class Kind(NamedTuple):
    """The hosts that have the same roles."""

    hosts: int
    title: str
    lines: list[str]
    links: dict[str, str]
    """By the network that they are on."""
    has_osds: bool


def networks(analysis: Analysis) -> dict[str, str]:
    """By name, each with its addresses if those are known."""
    given = {name: network for name, network in analysis.settings["networks"].items() if network}
    if cluster := analysis.survey.cluster:
        given = {name: found[0] for name, found in cluster["networks"].items() if found}
    public = given.get("public", "")
    return {"public": public} | {name: network for name, network in given.items() if network != public}


def _by_roles(analysis: Analysis) -> dict[str, list[str]]:
    def title(host: str) -> str:
        held = roles.of(analysis.survey.members, host)
        return " + ".join(word for role, word in ROLES.items() if role in held) or "admin"

    return iterations.grouped(analysis.survey.inventory, title)


def kinds(analysis: Analysis) -> list[Kind]:
    survey, found = analysis.survey, []
    for title, hosts in _by_roles(analysis).items():
        facts = [survey.inventory[host] for host in hosts]
        cores, memory = _span(each["cores"] for each in facts), _span(round(each["memory"] / 2**30) for each in facts)
        names = ", ".join(hosts)
        lines = [names if len(names) < 30 else f"{hosts[0]} \N{HORIZONTAL ELLIPSIS}", f"{cores} cores, {memory} GiB"]
        if drives := [drive for host in hosts for drive in survey.drives(host)]:
            sizes = " or ".join(list(dict.fromkeys(size_text(drive["capacity"]) for drive in drives))[:2])
            lines.append(f"{_span(len(survey.drives(host)) for host in hosts)} \N{MULTIPLICATION SIGN} {sizes} each")
        has_osds = hosts[0] in survey.members["osd"]
        own = {name: network for name, network in networks(analysis).items() if has_osds or name == "public"}
        links = {name: _links(analysis, hosts, network) for name, network in own.items()}
        found.append(Kind(len(hosts), title, lines, links, has_osds))
    if unseen := [host for host in analysis.rig.osd_hosts if host not in survey.inventory]:
        links = dict.fromkeys(networks(analysis), "")
        found.append(Kind(len(unseen), "OSD", [some_of(unseen, 1), "without minions"], links, True))
    return found


def _span(values: Iterable[int]) -> str:
    found = sorted(values)
    return " to ".join(dict.fromkeys(map(str, (found[0], found[-1]))))


def _links(analysis: Analysis, hosts: Sequence[str], network: str) -> str:
    found: dict[str, None] = {}
    with contextlib.suppress(ValueError):  # an existing cluster's option can hold anything
        for host in hosts:
            links = analysis.survey.links(host, ipaddress.ip_network(network, strict=False))
            if rates := [*filter(None, {link["interface"]: link["bits_per_s"] for link in links}.values())]:
                found[links_text(len(rates), min(rates))] = None
    return " or ".join(list(found)[:2])


def _parts(analysis: Analysis) -> Iterator[tuple[str, str, str]]:
    survey = analysis.survey
    for title, hosts in _by_roles(analysis).items():
        for host in hosts:
            facts = survey.inventory[host]
            yield (
                title,
                "server",
                f"{facts['cpu']}, {counted(facts['cores'], 'core')}, {facts['memory'] / 2**30:.0f} GiB",
            )
            for drive in survey.drives(host):
                firmware = drive["firmware"] and f"firmware {drive['firmware']}"
                yield title, "drive", ", ".join(filter(None, (drive["model"], size_text(drive["capacity"]), firmware)))
            rates = {link["interface"]: link["bits_per_s"] for link in facts["addresses"]}.values()
            yield from ((title, "network port", rate_text(rate)) for rate in rates if rate)
    unseen = [
        osd
        for osd in (survey.cluster["osds"] if survey.cluster else ())
        if not survey.drive_ids().get(survey.minions().get(osd["host"], ""))
    ]
    for osd in {(osd["host"], osd["device"]): osd for osd in unseen}.values():
        yield "OSD", "drive", osd["model"] or osd["class"]


def materials(analysis: Analysis) -> Table:
    """What the hosts told of themselves. Switches and cables tell nothing."""
    rows = [
        [f"{title} hosts", part, what, str(count)] for (title, part, what), count in Counter(_parts(analysis)).items()
    ]
    return tabulate(("for", "part", "description", "quantity"), rows, left=3)
