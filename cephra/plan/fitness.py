"""Whether the surveyed hosts can be built on. Every fault is listed, none is mended."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from cephra.node.inventory.host import short_name
from cephra.node.inventory.types import Drive, ExistingCluster, Inventory
from cephra.plan import existing
from cephra.plan.cluster.layout import SMALLEST_OSD
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.sections.site import Existing
from cephra.units import size_text, time_text

OS_FAMILIES = ("Debian", "RedHat", "Suse")
ROOM_IN_VAR = 3 * 2**30


def of_site(settings: Settings) -> Iterator[str]:
    if settings.is_existing:
        if "drive_baseline" in settings.existing.allow and not (settings.existing.hosts and settings.drives.selector()):
            yield "cephra.existing.allow: drive_baseline needs minions in existing.hosts, and a choice in cephra.drives"
        return
    beyond_load = [name for name in settings.existing.allow if name != "load"]
    if settings.existing.model_copy(update={"allow": beyond_load}) != Existing():
        yield "cephra.existing: is for a site whose only roles are admin and client; this one builds a cluster"
    if settings.networks.public is None:
        yield "cephra.networks.public: is required; give the network of the monitors and clients, like 192.0.2.0/24"
    if len({network.version for _, network in settings.networks if network}) > 1:
        yield "cephra.networks: one is IPv4 and one IPv6; Ceph needs both of one kind"
    if settings.cephadm.repository and not settings.cephadm.release:
        yield "cephra.cephadm.repository: needs cephadm.release, which says what to take from it"
    if not settings.drives.selector():
        yield "cephra.drives: selects nothing; give paths, models, serials or a size"


def of_monitoring(settings: Settings) -> Iterator[str]:
    if settings.grafana.url and not settings.influxdb.url:
        yield "cephra.influxdb.url: is required with cephra.grafana, whose dashboards read from it"
    for name, server in (("influxdb", settings.influxdb), ("grafana", settings.grafana)):
        if server.ca_file and not Path(server.ca_file).is_file():
            yield f"cephra.{name}.ca_file: there is no file {server.ca_file} on the master"
        if settings.roles.monitoring is None or not server.install:
            continue
        if not (server.url or "").startswith("http://"):
            yield f"cephra.{name}.url: should be http:// and the monitoring host; or set install: false"
        if not (server.username and server.password and server.password.get_secret_value()):
            yield f"cephra.{name}: needs a username and a password, as cephra installs it with no default"
    if settings.roles.monitoring and settings.influxdb.install and settings.influxdb.version > 1:
        yield "cephra.influxdb.version: cephra installs version 1 only; set install: false for a server of your own"


def of_hosts(settings: Settings, survey: Survey, spent: Collection[str]) -> Iterator[str]:
    """`spent` holds the serial numbers whose consent to wiping has been used."""
    yield from () if settings.is_existing else _names(survey)
    yield from of_networks(settings, survey)
    yield from _listed_drives(settings, survey) if settings.drive_selector() else ()
    for host, facts in survey.inventory.items():
        yield from (f"{host}: {fault}" for fault in _system(settings, survey, host, facts))
    for host in survey.hosts("osd") if settings.drive_selector() else ():
        yield from (f"{host}: {fault}" for fault in _drives(settings, survey, host, spent))
    yield from _consent_to_paste(settings, survey, spent) if settings.drive_selector() else ()


def _system(settings: Settings, survey: Survey, host: str, facts: Inventory) -> Iterator[str]:
    if facts["os_family"] not in OS_FAMILIES:
        yield f"runs {facts['os']}; cephra knows the packages of the {', '.join(OS_FAMILIES)} families only"
    if abs(facts["clock_offset_s"]) > settings.time.max_offset:
        side = "ahead of" if facts["clock_offset_s"] > 0 else "behind"
        yield (
            f"its clock is at least {time_text(abs(facts['clock_offset_s']))} {side} the master's. "
            "Set it (`chronyc makestep`), or raise cephra.time.max_offset"
        )
    if settings.is_existing:
        return
    if host in survey.hosts("cluster"):
        if not facts["systemd"]:
            yield "does not run systemd, which cephadm needs"
        if not survey.is_built(host) and (free := facts.get("free_in_var", ROOM_IN_VAR)) < ROOM_IN_VAR:
            yield f"has {size_text(free)} free in /var/lib; Ceph's image and daemons need {size_text(ROOM_IN_VAR)}"
        for fsid in sorted(set(facts["clusters"]) - {survey.fsid}):
            yield (
                f"runs daemons of Ceph cluster {fsid}, which this master did not build. To measure that, give only the "
                "roles admin and client; to go on building it, set cephra.cephadm.adopt"
            )
    if host == survey.admin and survey.fsid not in facts["clusters"]:
        built = [other for other in survey.hosts("cluster") if survey.is_built(other)]
        if built:
            yield f"is not part of the cluster on {', '.join(built)}; set cephra.roles.admin to its first monitor"


def _names(survey: Survey) -> Iterator[str]:
    by_name = defaultdict(list)
    for host, facts in survey.inventory.items():
        by_name[short_name(facts["hostname"]).lower()].append(host)
    for name, hosts in by_name.items():
        if name == "localhost":
            yield f"{', '.join(hosts)}: the host name is localhost; set a name with `hostnamectl`"
        elif len(hosts) > 1:
            yield f"{', '.join(hosts)}: share the host name {name}; Ceph needs one each"


def of_cluster(settings: Settings, cluster: ExistingCluster, client: str) -> Iterator[str]:
    """For one that cephra did not bootstrap. `client` is the name of cephra's key."""
    pools = {pool["name"]: pool["ours"] for pool in cluster["pools"]}
    for name in settings.pools:
        for each in (name, *([f"{name}-images"] if settings.pools[name].erasure else [])):
            if not pools.get(each, True):
                yield f"cephra.pools.{name}: the cluster has a pool {each} that cephra did not make. Use another name"
    if cluster["has_key"] and not any(pools.values()):
        yield f"the cluster has a key {client} that cephra did not make, and would overwrite. Rename or remove it"
    if not settings.is_existing:
        return
    if not cluster["osds"]:
        yield f"the cluster has no OSD under CRUSH rule {cluster['rule']['name']}"
    if cluster["down"]:
        yield f"the cluster has {', '.join(cluster['down'])} down, and cephra adds no load to a degraded one"
    if cluster["health"] == "HEALTH_ERR":
        yield "the cluster is at HEALTH_ERR, and cephra adds no load to that. See `ceph health detail`"


def of_networks(settings: Settings, survey: Survey) -> Iterator[str]:
    if settings.is_existing:
        # Load hosts may reach it through a router. Only iperf3 needs them all in one network.
        if not (settings := existing.restrained(settings, survey)).baseline.network.enabled:
            return
        if settings.networks.public is None:
            yield "cephra.networks.public: is required for the network baseline"
    for key, role in (("public", "all"), ("cluster", "osd")):
        if (network := getattr(settings.networks, key)) is None:
            continue
        users, mtus = defaultdict(list), defaultdict(list)
        for host in survey.hosts(role):
            if links := survey.links(host, network):
                users[links[0]["address"]].append(host)
                mtus[links[0]["mtu"]].append(host)
            else:
                has = ", ".join(link["address"] for link in survey.inventory[host]["addresses"])
                yield f"{host}: no address in cephra.networks.{key} ({network}); it has {has}"
        for address, hosts in users.items():
            if len(hosts) > 1:
                yield f"{', '.join(hosts)}: share the address {address}"
        if len(mtus) > 1 and settings.os.mtu is None:
            sizes = "; ".join(f"{mtu} on {', '.join(hosts)}" for mtu, hosts in mtus.items())
            yield f"cephra.networks.{key}: the MTU differs, which stalls large transfers: {sizes}"


def _listed_drives(settings: Settings, survey: Survey) -> Iterator[str]:
    if len(survey.hosts("osd")) < len(survey.members["osd"]):
        return
    serials = [drive["serial"] for host in survey.hosts("osd") for drive in survey.drives(host)]
    for key in ("serials", "wipe"):
        for serial in getattr(settings.drives, key):
            if serial not in serials:
                yield f"cephra.drives.{key}: no selected drive has the serial number {serial}"
            elif serials.count(serial) > 1:
                yield f"cephra.drives.{key}: {serials.count(serial)} drives have the serial number {serial}"


def _drives(settings: Settings, survey: Survey, host: str, spent: Collection[str]) -> Iterator[str]:
    if not survey.drives(host):
        others = ", ".join(survey.inventory[host]["other_drives"]) or "none"
        yield f"cephra.drives selects none of its drives; it has {others}"
    for drive in survey.new_drives(host):
        name = f"{drive['path']} (serial {drive['serial']})" if drive["serial"] else drive["path"]
        if drive["in_use"]:
            yield f"{name} is {', '.join(drive['in_use'])}. Leave it out of cephra.drives"
        elif drive["contents"] and drive["serial"] in spent:
            yield (
                f"{name} holds {', '.join(drive['contents'])}, and the consent to wipe it was used before. "
                "To give it anew, run orch.check without it in cephra.drives.wipe, then list it again"
            )
        elif drive["contents"] and drive["serial"] not in settings.drives.wipe:
            mend = ", or list its serial in cephra.drives.wipe to destroy that"
            if not drive["serial"]:
                mend = ". It has no serial number for cephra.drives.wipe, so to use it, fill it with zeros yourself"
            yield f"{name} holds {', '.join(drive['contents'])}. Leave it out of cephra.drives{mend}"
        elif drive["size"] < SMALLEST_OSD:
            yield f"{name} has {size_text(drive['size'])}; cephadm needs {size_text(SMALLEST_OSD)}"


def _consent_to_paste(settings: Settings, survey: Survey, spent: Collection[str]) -> Iterator[str]:
    """The site's `drives.wipe` with every drive that lacks only consent, so that nobody types 80 serial numbers."""
    serials = [drive["serial"] for drive in survey.all_drives()]
    lines, is_lacking = [], False
    for host in survey.hosts("osd"):
        for drive in survey.new_drives(host):
            serial = drive["serial"]
            if not serial or serials.count(serial) > 1 or serial in spent or drive["in_use"] or not drive["contents"]:
                continue
            is_lacking = is_lacking or serial not in settings.drives.wipe
            lines.append(_wipe_line(host, drive))
    if is_lacking:
        advice = "To destroy what those drives hold, put these lines under `drives:` in the site:"
        yield "\n".join([advice, "    wipe:", *lines])


def _wipe_line(host: str, drive: Drive) -> str:
    """A drive chooses its own serial number, and Salt runs Jinja on a site, also on its comments."""
    serial = json.dumps(drive["serial"]).replace("{", "\\x7b")
    where = json.dumps(f"{host} {drive['path']}")[1:-1].replace("{", "(")
    return f"      - {serial}  # {where}"
