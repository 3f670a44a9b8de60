"""The TCP ports on which hosts must be reached."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.tools import iperf

SSH = 22
MONITOR = (3300, 6789)
"""The ports of messenger 2 and of messenger 1."""
FIRST_DAEMON_PORT = 6800
LAST_DAEMON_PORT = 7568
"""Ceph's defaults for ms_bind_port_min and ms_bind_port_max."""
LAST_PORT_OF_OLD_RELEASES = 7300
FIRST_SYMMETRIC = 7000
EACH_SYMMETRIC = 100
"""In a symmetric layout, each OSD of a host has so many ports of its own, from `FIRST_SYMMETRIC` on."""


class Need(NamedTuple):
    """A port that must be open."""

    host: str
    address: str
    port: int
    user: str
    """What listens there."""
    callers: str
    """The role of the hosts that connect."""


class _Range(NamedTuple):
    """The ports from which one kind of Ceph's daemons takes its own."""

    role: str
    first: int
    last: int
    listener: str
    callers: str


def _list_ranges(settings: Settings, survey: Survey, host: str) -> list[_Range]:
    """List the ranges of the kinds of daemon that a host has."""

    def read_range(role: str, listener: str, callers: str) -> _Range:
        first = _read_port_option(settings, role, "ms_bind_port_min", FIRST_DAEMON_PORT)
        last = _read_port_option(settings, role, "ms_bind_port_max", LAST_DAEMON_PORT)
        if role == "osd" and settings.layout.symmetric:
            # A new OSD starts on the usual ports, and moves to its own at the restart.
            osds = len(survey.drives(host)) * settings.layout.osds_per_drive
            first = min(first, FIRST_SYMMETRIC)
            last = max(last, FIRST_SYMMETRIC + osds * EACH_SYMMETRIC - 1)
        return _Range(role, first, last, listener, callers)

    ranges = []
    if survey.has_role(host, "mgr"):
        ranges.append(read_range("mgr", "the manager", "cluster"))
    if survey.has_role(host, "osd"):
        ranges.append(read_range("osd", "OSDs", "all"))
    for service in settings.services:
        if service.uses_daemon_ports and host in survey.service_hosts(service):
            ranges.append(read_range(service.role, service.listener, "client"))
    return ranges


def _read_port_option(settings: Settings, section: str, name: str, default: int) -> int:
    config = settings.ceph.config
    value = {**config.get("global", {}), **config.get(section, {})}.get(name, "")
    return int(value) if value.isdigit() else default


def list_service_ports(settings: Settings, survey: Survey, host: str) -> dict[int, str]:
    """Give the single ports of cephra's services on a host, each with what listens there."""
    listeners: dict[int, str] = {}
    for service in settings.services:
        if host in survey.service_hosts(service):
            listeners |= dict.fromkeys(service.ports(settings.site), service.listener)
    return listeners


def to_open(settings: Settings, survey: Survey, host: str) -> list[str]:
    """Give the ports to open on this host, as firewalld writes them.

    No two overlap, as closing one later would cut a hole into the other. For that reason an existing cluster gets
    no range, only the single ports of cephra's services.
    """
    service_ports = list(list_service_ports(settings, survey, host))
    if settings.is_existing:
        return [str(port) for port in service_ports] if "services" in settings.existing.allow else []
    opened = [str(port) for port in MONITOR] if survey.has_role(host, "mon") else []
    ends = [port for ports in _list_ranges(settings, survey, host) for port in (ports.first, ports.last)]
    if ends:
        opened.append(f"{min(ends)}-{max(ends)}")
        service_ports = [port for port in service_ports if not min(ends) <= port <= max(ends)]
    return opened + [str(port) for port in service_ports]


def list_needs(settings: Settings, survey: Survey) -> Iterator[Need]:
    """List the ports to try on the cluster's hosts."""
    for host in survey.hosts("cluster"):
        # A missing address is a fault of its own.
        if _has_its_addresses(settings, survey, host):
            yield from _list_needs_of_host(settings, survey, host)


def _list_needs_of_host(settings: Settings, survey: Survey, host: str) -> Iterator[Need]:
    """List a host's ports. If it has daemons already, these are only the ports without which nothing works."""
    public = survey.address(host, settings.networks.public)
    is_new = not survey.is_built(host)
    if is_new and not settings.cephadm.adopt and not _has_own_ssh(settings):
        yield Need(host, public, SSH, "cephadm's SSH", "mgr")
    if survey.has_role(host, "mon"):
        monitor_ports = MONITOR if is_new else MONITOR[:1]
        yield from (Need(host, public, port, "the monitor", "all") for port in monitor_ports)
    for ports in _list_ranges(settings, survey, host):
        ends = [ports.first, _choose_last_to_try(ports)] if is_new else [ports.first]
        for port in ends:
            yield Need(host, public, port, ports.listener, ports.callers)
            if ports.role == "osd" and settings.networks.cluster:
                yield Need(host, survey.address(host, settings.networks.cluster), port, "OSDs", "osd")
    for port, listener in list_service_ports(settings, survey, host).items():
        yield Need(host, public, port, listener, "client")


def _choose_last_to_try(ports: _Range) -> int:
    """Choose the highest port that must be open. A firewall that was set up for an older Ceph is good enough."""
    is_default = ports.first == FIRST_DAEMON_PORT and ports.last == LAST_DAEMON_PORT
    return LAST_PORT_OF_OLD_RELEASES if is_default else ports.last


def list_monitor_needs(mon_host: str) -> list[Need]:
    """List the ports of an existing cluster's monitors. A load host needs only one of them."""
    endpoints = re.findall(r"v\d:([\d.]+|\[[\w:]+\]):(\d+)", mon_host)
    return [Need("the monitors", address.strip("[]"), int(port), "a monitor", "client") for address, port in endpoints]


def list_iperf_needs(settings: Settings, survey: Survey) -> Iterator[Need]:
    """List the first and the last port of iperf3 on each host that takes part in the network baseline."""
    baseline = settings.baseline.network
    if not baseline.enabled:
        return
    for host in survey.hosts("all"):
        # In firewalld, they are opened for each test.
        if survey.links(host, settings.networks.public) and not survey.inventory[host].get("zones"):
            for port in {iperf.PORT, iperf.PORT + baseline.streams - 1}:
                yield Need(host, survey.address(host, settings.networks.public), port, "iperf3", "cluster")


def _has_its_addresses(settings: Settings, survey: Survey, host: str) -> bool:
    networks = [settings.networks.public]
    if survey.has_role(host, "osd"):
        networks.append(settings.networks.cluster)
    return all(survey.links(host, network) for network in networks if network)


def _has_own_ssh(settings: Settings) -> bool:
    return any(word.startswith("--ssh-config") for word in settings.cephadm.bootstrap_arguments)
