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
LISTENERS = {"mgr": ("the manager", "cluster"), "osd": ("OSDs", "all"), "mds": ("the metadata server", "client")}
"""For each kind of daemon: what messages call it, and the role of the hosts that connect to it."""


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
    mds_hosts = survey.mds_hosts if settings.uses("cephfs") else []
    for role, hosts in (("mgr", survey.members["mgr"]), ("osd", survey.members["osd"]), ("mds", mds_hosts)):
        options = {**settings.ceph.config.get("global", {}), **settings.ceph.config.get(role, {})}
        ends = zip((options.get(f"ms_bind_port_{end}", "") for end in ("min", "max")), DAEMONS, strict=True)
        first, last = (int(given) if given.isdigit() else usual for given, usual in ends)
        if role == "osd" and settings.layout.symmetric:
            # A new OSD starts on the usual ports, and moves to its own at the restart.
            osds = len(survey.drives(host)) * settings.layout.osds_per_drive
            first, last = min(first, FIRST_SYMMETRIC), max(last, FIRST_SYMMETRIC + osds * EACH_SYMMETRIC - 1)
        if host in hosts:
            found[role] = first, last
    return found


def of_gateways(settings: Settings, survey: Survey, host: str) -> range:
    """Return the ports of cephra's gateways on this host."""
    if not settings.places_gateways or host not in survey.gateway_hosts:
        return range(0)
    return range(settings.s3.port, settings.s3.port + settings.s3.gateways_per_host)


def to_open(settings: Settings, survey: Survey, host: str) -> list[str]:
    """Return the ports to open on this host, as firewalld writes them.

    No two overlap, as closing one later would cut a hole into the other. For that reason an existing cluster gets
    no range, only the single ports of cephra's gateways.
    """
    gateways = list(of_gateways(settings, survey, host))
    if settings.is_existing:
        return [str(port) for port in gateways] if "services" in settings.existing.allow else []
    opened = [str(port) for port in MONITOR] if host in survey.members["mon"] else []
    ends = [port for both in ranges(settings, survey, host).values() for port in both]
    if ends:
        opened.append(f"{min(ends)}-{max(ends)}")
        gateways = [port for port in gateways if not min(ends) <= port <= max(ends)]
    return opened + [str(port) for port in gateways]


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
                yield Need(host, public, port, *LISTENERS[role])
                if role == "osd" and settings.networks.cluster:
                    yield Need(host, survey.address(host, settings.networks.cluster), port, "OSDs", "osd")
        for port in of_gateways(settings, survey, host):
            yield Need(host, public, port, "a gateway", "client")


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
