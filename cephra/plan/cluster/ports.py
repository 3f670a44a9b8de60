"""The TCP ports on which hosts must be reached."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cephra.plan.survey import Network, Survey
from cephra.ra.schema import Settings
from cephra.tools import iperf

SSH, MONITOR, DAEMONS = 22, (3300, 6789), (6800, 7568)
FIRST_SYMMETRIC, EACH_SYMMETRIC = 7000, 100


class Need(NamedTuple):
    host: str
    address: str
    port: int
    user: str
    """What listens there."""
    callers: str
    """The role of the hosts that connect."""


def ranges(settings: Settings, survey: Survey, host: str) -> dict[str, tuple[int, int]]:
    """The first and last port of the host's Ceph daemons, by their kind."""
    found = {}
    for who, role in (("mgr", "mgr"), ("osd", "osd")):
        options = {**settings.ceph.config.get("global", {}), **settings.ceph.config.get(who, {})}
        ends = zip((options.get(f"ms_bind_port_{end}", "") for end in ("min", "max")), DAEMONS, strict=True)
        first, last = (int(given) if given.isdigit() else usual for given, usual in ends)
        if role == "osd" and settings.layout.symmetric:
            # A new OSD starts on the usual ports, and moves to its own at the restart.
            osds = len(survey.drives(host)) * settings.layout.osds_per_drive
            first, last = min(first, FIRST_SYMMETRIC), max(last, FIRST_SYMMETRIC + osds * EACH_SYMMETRIC - 1)
        if host in survey.members[role]:
            found[role] = first, last
    return found


def to_open(settings: Settings, survey: Survey, host: str) -> list[str]:
    """As firewalld writes them. Managers and OSDs share one range: removing one would split another that overlaps."""
    monitor = list(map(str, MONITOR)) if host in survey.members["mon"] else []
    ends = [port for both in ranges(settings, survey, host).values() for port in both]
    return [*monitor, *([f"{min(ends)}-{max(ends)}"] if ends else [])]


def needs(settings: Settings, survey: Survey) -> Iterator[Need]:
    """Of the cluster's hosts. Of those that have daemons already, only the ports without which nothing works."""
    for host in survey.hosts("cluster"):
        if not all(survey.links(host, network) for network in _networks_of(settings, survey, host)):
            continue  # a fault of its own
        public, joins = survey.address(host, settings.networks.public), not survey.is_built(host)
        if joins and not settings.cephadm.adopt and not _has_own_ssh(settings):
            yield Need(host, public, SSH, "cephadm's SSH", "mgr")
        if host in survey.members["mon"]:
            yield from (Need(host, public, port, "the monitor", "all") for port in (MONITOR if joins else MONITOR[:1]))
        for role, (first, last) in ranges(settings, survey, host).items():
            # A firewall that was set up for an older Ceph ends at 7300, and that is enough.
            for port in (first, 7300 if (first, last) == DAEMONS else last) if joins else (first,):
                yield Need(host, public, port, *(("OSDs", "all") if role == "osd" else ("the manager", "cluster")))
                if role == "osd" and settings.networks.cluster:
                    yield Need(host, survey.address(host, settings.networks.cluster), port, "OSDs", "osd")


def of_monitors(mon_host: str) -> list[Need]:
    """Of an existing cluster. A load host needs only one of them."""
    found = re.findall(r"v\d:([\d.]+|\[[\w:]+\]):(\d+)", mon_host)
    return [Need("the monitors", address.strip("[]"), int(port), "a monitor", "client") for address, port in found]


def of_iperf(settings: Settings, survey: Survey) -> Iterator[Need]:
    baseline = settings.baseline.network
    for host in survey.hosts("all") if baseline.enabled else ():
        # In firewalld, they are opened for each test.
        if survey.links(host, settings.networks.public) and not survey.inventory[host].get("zones"):
            for port in {iperf.PORT, iperf.PORT + baseline.streams - 1}:
                yield Need(host, survey.address(host, settings.networks.public), port, "iperf3", "cluster")


def _networks_of(settings: Settings, survey: Survey, host: str) -> list[Network]:
    return [
        network for key, network in settings.networks if network and (key == "public" or host in survey.members["osd"])
    ]


def _has_own_ssh(settings: Settings) -> bool:
    return any(word.startswith("--ssh-config") for word in settings.cephadm.bootstrap_arguments)
