"""Has each host try what later stages will need of it: ports, the package repository, the image and a true clock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from cephra.english import some_of
from cephra.master.fleet import Fleet
from cephra.node.inventory import ports as probing
from cephra.plan import roles
from cephra.plan.cluster import package_sources, ports, software, tuning
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings

PROBE_S = 300
CHRONY_S = 90
"""For a chrony that orch.prepare has just started."""


def problems(
    fleet: Fleet, settings: Settings, survey: Survey, prepared: bool, with_iperf: bool, warnings: list[str]
) -> Iterator[str]:
    """Until the hosts are `prepared`, what orch.prepare mends is no fault."""
    yield from _ports(fleet, settings, survey, prepared, with_iperf)
    yield from _clocks(fleet, settings, survey, prepared, warnings)
    if not prepared:
        yield from _repositories(fleet, settings, survey)
        yield from _epel(fleet, settings, survey)
        yield from _image(fleet, settings, _joining(settings, survey))


def _ports(fleet: Fleet, settings: Settings, survey: Survey, prepared: bool, with_iperf: bool) -> Iterator[str]:
    if not prepared and "firewall" in tuning.wanted(settings):
        return
    needs = ports.of_monitors(survey.cluster["mon_host"]) if survey.cluster else list(ports.needs(settings, survey))
    if with_iperf:
        needs += ports.of_iperf(settings, survey)
    with_firewalld = {host for host, facts in survey.inventory.items() if facts.get("zones")}
    needs = [need for need in needs if prepared or need.host not in with_firewalld]
    groups = {role: survey.hosts(role) for role in {need.callers for need in needs}}
    targets = [(need.address, need.port, need.callers) for need in needs]
    callers = roles.in_order(host for hosts in groups.values() for host in hosts)
    answers = fleet.call(callers, "cephra_probe.ports", PROBE_S, targets=targets, groups=groups)
    closed: dict[str, list[tuple[ports.Need, str]]] = defaultdict(list)
    taken, without_ceph = set(), [host for host in survey.hosts("mon") if not survey.inventory[host]["clusters"]]
    for caller, states in answers.items():
        found = dict(zip(needs, states, strict=True))
        has_monitor = survey.cluster and probing.LISTENS in (found[need] for need in found if need.callers == "client")
        for need, state in found.items():
            if state == probing.CLOSED and not (need.callers == "client" and has_monitor):
                closed[need.host].append((need, caller))
            elif state == probing.LISTENS and need.port in ports.MONITOR and need.host in without_ceph:
                taken.add((need.host, need.port))
    for host, pairs in sorted(closed.items()):
        which = ", ".join(sorted({f"{need.port} on {need.address} ({need.user})" for need, _ in pairs}))
        unable = some_of(roles.in_order(caller for _, caller in pairs))
        yield f"{host}: closed to {unable}: port {which}. See its firewall, and the routes between them"
    yield from (f"{host}: another program has port {port}, which the monitor needs" for host, port in sorted(taken))


def _clocks(fleet: Fleet, settings: Settings, survey: Survey, prepared: bool, warnings: list[str]) -> Iterator[str]:
    hosts = [] if settings.is_existing or not settings.time.require_sync else survey.hosts("cluster")
    doubtful = [host for host in hosts if survey.inventory[host].get("synchronised") is False or prepared]
    if len(hosts) < 2 or not doubtful:
        return
    building = not all(map(survey.is_built, hosts))
    wait_s = CHRONY_S if prepared and building else 5
    answers = fleet.call(doubtful, "cephra_probe.clock", PROBE_S, wait_s=wait_s)
    if not (adrift := [host for host in doubtful if not answers[host]]):
        return
    fault = f"{some_of(adrift)}: chrony is not synchronised, and monitors need clocks within 50 ms"
    if building and (prepared or not settings.time.servers):
        yield f"{fault}. Name a server in cephra.time.servers, or set cephra.time.require_sync to false"
    else:
        warnings.append(f"{fault}. See `chronyc sources` there.")


def _repositories(fleet: Fleet, settings: Settings, survey: Survey) -> Iterator[str]:
    wanted = defaultdict(list)
    for host, facts in survey.inventory.items():
        repository = software.repository(settings, roles.of(survey.members, host), facts)
        # The check has refused a host whose packages are known not to install, and has said what to do.
        if repository and not software.cannot_install(settings, survey, host):
            wanted[repository["version"], repository["index"], repository["key"]].append(host)
    for (version, index, key), hosts in wanted.items():
        answers = fleet.call(hosts, "cephra_probe.urls", PROBE_S, urls=[index, key])
        for hosts_named, fault in _by_fault(answers):
            yield f"{hosts_named}: no packages of Ceph {version}: {fault}. {_without_repository(settings, survey)}"


def _without_repository(settings: Settings, survey: Survey) -> str:
    advice = f"If the hosts cannot reach it, name a mirror in cephra.cephadm.repository. {software.ANOTHER_SYSTEM}"
    if own_sources := software.working_settings(settings, survey, can_fetch=False):
        return f"{advice}. The hosts' own packages would do: {own_sources}"
    return advice


def _epel(fleet: Fleet, settings: Settings, survey: Survey) -> Iterator[str]:
    wanted = defaultdict(list)
    for host, facts in survey.inventory.items():
        needs_epel = software.repository(settings, roles.of(survey.members, host), facts)
        if needs_epel and (url := package_sources.epel_url(facts)):
            wanted[url].append(host)
    for url, hosts in wanted.items():
        for hosts_named, fault in _by_fault(fleet.call(hosts, "cephra_probe.epel", PROBE_S, url=url)):
            yield f"{hosts_named}: Ceph's packages need EPEL, and {fault}. Install epel-release there from a mirror"


def _by_fault(answers: Mapping[str, str | None]) -> Iterator[tuple[str, str]]:
    """Each fault once, after the hosts that have it."""
    for fault in dict.fromkeys(filter(None, answers.values())):
        yield some_of(roles.in_order(host for host in answers if answers[host] == fault)), fault


def _joining(settings: Settings, survey: Survey) -> list[str]:
    """The hosts that still need the site's image. Those that join an adopted cluster get that one's."""
    cephadm = settings.cephadm
    if settings.is_existing or not cephadm.image_name or (cephadm.adopt and survey.is_built(survey.admin)):
        return []
    return [host for host in survey.hosts("cluster") if not survey.is_built(host)]


def _image(fleet: Fleet, settings: Settings, hosts: list[str], **more: object) -> Iterator[str]:
    cephadm = settings.cephadm
    arguments = {"name": cephadm.image_name, "certificate": cephadm.ca_certificate, "anonymous": not cephadm.registry}
    arguments |= cephadm.model_dump(include={"pull", "registries"})
    answers = fleet.call(hosts, "cephra_probe.image", PROBE_S, **arguments, **more)
    yield from (f"{named}: cannot get the image {cephadm.image_name}: {fault}" for named, fault in _by_fault(answers))


def of_login(fleet: Fleet, settings: Settings, survey: Survey, pillar: Mapping[str, object]) -> Iterator[str]:
    """The admin host gets the registry's login only once the survey that names it is stored."""
    if settings.cephadm.registry and survey.admin in _joining(settings, survey):
        yield from _image(fleet, settings, [survey.admin], pillar=pillar)
