"""cephadm's service specs, in the forms with and without `spec:`, and DeepSea's drive groups."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cephra.errors import CephraError
from cephra.formats.importers import drive_filters, options
from cephra.formats.importers.imported import Imported, Keys, host_name, shown
from cephra.formats.importers.placement import Placed, placed
from cephra.ra.keys import fold
from cephra.ra.tree import Map, Tree, get_map

KIND = "cephadm service specs"
MAX_SPECS = 2000
STATES = ("offline", "maintenance")
SERVICES = {"rgw": "client.rgw", "mds": "mds"}
"""The daemons that cephra places for a workload, and the section of their options."""
REASONS = {
    "cephra keeps an OSD's DB and WAL on its own drive; see `layout.db_percent`": (
        r"(db|wal|journal)_(devices|slots|size)|block_(db|wal)_size"
    ),
    "set `layout.encrypted` yourself, for all OSDs": r"encrypted|encryption|tpm2",
    "cephra takes a host's address from networks.public": r"addr",
    "it tells of the old cluster's state": r"status|events|osd_id_claims",
    "cephra's gateways have their own zone, port and certificate; see `s3`": r"rgw_.*|ssl|generate_cert",
    "an OSD spec's config reaches no daemon; put it under ceph.config.osd": r"config",
}


class NothingPlaced(CephraError):
    """The specs are sound, but give a site nothing."""


class Group(NamedTuple):
    """An OSD spec."""

    where: str
    placed: Placed
    selector: drive_filters.Selector | None
    layout: Map


def is_spec(document: Tree) -> bool:
    return "service_type" in map(fold, get_map(document))


def is_host(document: Tree) -> bool:
    """An entry of `ceph orch host ls`."""
    keys = set(map(fold, get_map(document)))
    return "hostname" in keys and bool(keys & {"addr", "labels"}) and "service_type" not in keys


def hosts_in_table(text: str) -> list[Tree]:
    """The entries of `ceph orch host ls` without --format. Its labels have commas or spaces between them."""
    rows = [line.split() for line in text.strip().split("\n")[1:] if not re.search(r"hosts? in cluster", line)]
    labels = ([label for word in row[2:] for label in word.split(",") if label.lower() not in STATES] for row in rows)
    return [{"hostname": row[0], "labels": [*own]} for row, own in zip(rows, labels, strict=True) if len(row) > 1]


def is_drive_groups(document: Tree) -> bool:
    return any("data_devices" in map(fold, get_map(group)) for group in get_map(document).values())


def convert(documents: list[Tree], hosts: Sequence[str] = ()) -> Imported:
    """`hosts` are the cluster's, for specs that do not list them."""
    if len(documents) > MAX_SPECS:
        raise CephraError(f"holds more than {MAX_SPECS:,} specs")
    imported = Imported(
        "drive groups" if all(map(is_drive_groups, documents)) and not any(map(is_spec, documents)) else KIND
    )
    specs = [spec for number, each in enumerate(documents, 1) for spec in _specs(each, number)]
    listed = dict(_host(spec, imported) for kind, spec in specs if kind == "host")
    labels = listed or {host: [] for host in hosts}
    groups = []
    for kind, spec in specs:
        if kind in ("mon", "mgr") and spec.flag("unmanaged"):
            imported.leave(spec.where, "it is unmanaged, so cephadm places nothing by it")
            imported.hints[f"roles.{kind}"] = (
                "the hosts that have one; the spec is unmanaged, and `ceph orch ps` lists them"
            )
        elif kind in ("mon", "mgr"):
            _daemons(kind, spec, labels, imported)
        elif kind in SERVICES and spec.flag("unmanaged"):
            imported.leave(spec.where, "it is unmanaged, so cephadm places nothing by it")
        elif kind in SERVICES:
            _service(kind, spec, labels, imported)
        elif kind == "osd" and (spec.flag("unmanaged") or spec.flag("preview_only")):
            imported.leave(spec.where, "it is unmanaged or a preview, so cephadm takes no drive for it")
        elif kind == "osd":
            groups.append(_group(spec, labels, imported))
        elif kind != "host":
            imported.leave(spec.where, "cephra takes the specs of mon, mgr, osd, rgw and mds only")
    if groups:
        _osds(groups, imported)
    roles = imported.site.get("roles", {})
    if admin := [host for host, has in labels.items() if "_admin" in has and host in list(roles.get("mon", ()))]:
        roles["admin"] = admin[:1]
    with_role = {host for each in roles.values() if isinstance(each, list) for host in each}
    for host in (host for host in listed if host not in with_role):
        imported.leave(f"host.{host}", "no spec here gives it a role")
    if "drives" in imported.site and "osd" not in roles:
        imported.put("ceph_salt", value=False)
        imported.differ(
            "ceph_salt", "it is off, or ceph-salt's pillar could bring in more OSD hosts than the spec meant"
        )
    if not imported.site and not groups:
        mend = "" if any(kind != "host" for kind, _ in specs) else ". Import it together with `ceph orch ls --export`"
        raise NothingPlaced(
            f"its specs place no mon, mgr, osd, rgw or mds on hosts that it names; nothing carries over{mend}"
        )
    return imported


def _specs(document: Tree, number: int) -> list[tuple[str, Keys]]:
    if is_host(document):
        return [("host", Keys(document, f"host.{shown(Keys(document, '').get('hostname'))}"))]
    if not is_spec(document):
        if not is_drive_groups(document) or "spec" in get_map(document):
            raise CephraError(f"document {number}: has no service_type")
        return [("osd", Keys(group, shown(name))) for name, group in get_map(document).items()]
    outer = Keys(document, f"document {number}")
    inner = outer.section("spec")
    if twice := outer.data.keys() & inner.data.keys():
        raise CephraError(f"{outer.at(min(twice))}: is given both beside `spec` and in it")
    kind = str(outer.get("service_type")).strip().lower()
    name = outer.get("service_id") or outer.data.get("hostname")
    outer.get("service_name")
    rest = {key: outer.data[key] for key in outer.unread()} | inner.data
    return [(kind, Keys(rest, ".".join(shown(part) for part in (kind, name) if part)))]


def _host(spec: Keys, imported: Imported) -> tuple[str, list[str]]:
    host = host_name(spec.get("hostname"), spec.at("hostname")), [str(label) for label in spec.listed("labels")]
    if not spec.data.get("status"):
        spec.get("status")
    spec.leave_rest(imported, REASONS)
    return host


def _daemons(kind: str, spec: Keys, labels: dict[str, list[str]], imported: Imported) -> None:
    if kind in imported.site.get("roles", {}):
        raise CephraError(f"{spec.where}: is given twice")
    # cephadm's own numbers, where a spec has no placement.
    spec.data["placement"] = spec.data.get("placement") or {"count": 5 if kind == "mon" else 2}
    _put_role(kind, placed(spec, labels, imported, any_of=True), spec.where, imported)
    if kind == "mon" and spec.get("networks"):
        options.carry_network(imported, "public", ",".join(map(str, spec.listed("networks"))), spec.at("networks"))
    _config(kind, spec, imported)
    spec.leave_rest(imported, REASONS)


def _service(kind: str, spec: Keys, labels: dict[str, list[str]], imported: Imported) -> None:
    """A site has one set of gateways and one file system, so only the first spec of each carries over."""
    if kind in imported.site.get("roles", {}):
        imported.leave(spec.where, f"a site has one {kind} service, and another spec came first")
        return
    placement = Keys(spec.data.get("placement") or {"count": 2}, spec.at("placement"))
    per_host = placement.number("count_per_host", 1) if kind == "rgw" else 1
    spec.data["placement"] = {key: placement.data[key] for key in placement.unread()}
    hosts = placed(spec, labels, imported, any_of=True)
    _put_role(kind, hosts, spec.where, imported)
    count = placement.number("count", 0)
    if hosts.hosts and count > len(hosts.hosts):
        if kind == "rgw" and count % len(hosts.hosts) == 0:
            per_host = count // len(hosts.hosts)
        else:
            imported.differ(placement.at("count"), "each of the hosts gets one daemon, which makes fewer")
    if per_host > 1:
        imported.put("s3", "gateways_per_host", value=per_host)
    if not hosts.unknown:
        imported.differ(spec.where, "cephra places these daemons only for a plan with an S3 or CephFS workload")
    _config(SERVICES[kind], spec, imported)
    spec.leave_rest(imported, REASONS)


def _config(who: str, spec: Keys, imported: Imported) -> None:
    config = spec.section("config")
    for name, value in config.data.items():
        options.carry_written(imported, who, config.written[name] if "/" in name else name, value, config.at(name))


def _put_role(role: str, hosts: Placed, where: str, imported: Imported) -> None:
    if hosts.unknown:
        imported.leave(f"{where}.placement", "the file does not name these hosts; import `ceph orch host ls` with it")
        imported.hints[f"roles.{role}"] = hosts.unknown
    else:
        imported.put("roles", role, value=hosts.role())


def _group(spec: Keys, labels: dict[str, list[str]], imported: Imported) -> Group:
    if isinstance(target := spec.get("target"), str) and target.strip():
        hosts = Placed(target=" ".join(target.split()))
    else:
        hosts = placed(spec, labels, imported, any_of=False)
    devices, selector = spec.section("data_devices"), None
    try:
        selector = drive_filters.selector(devices, imported)
    except drive_filters.Inexpressible as why:
        imported.leave(devices.where, f"{why}; so that no other drive is taken, none of these is selected")
    if str(spec.get("filter_logic")).upper() == "OR" and len(devices.data) > 1:
        imported.differ(spec.at("filter_logic"), "a drive must fit every filter, so fewer may be selected")
    layout: Map = {}
    if count := spec.number("osds_per_device", 0):
        layout["osds_per_drive"] = count
    if method := spec.get("method"):
        layout["method"] = str(method).lower()
    for key in ("objectstore", "format"):
        if str(spec.get(key, "bluestore")).lower() != "bluestore":
            imported.leave(spec.at(key), "cephra makes BlueStore OSDs")
    spec.leave_rest(imported, REASONS)
    return Group(spec.where, hosts, selector, layout)


def _osds(groups: list[Group], imported: Imported) -> None:
    """A site has one selection for all its OSD hosts, so several specs carry over only if they amount to one."""
    groups = [group for group in groups if group.selector] or groups
    names = ", ".join(group.where for group in groups)
    by_host: dict[str | Placed, list[drive_filters.Selector]] = {}
    for group in groups:
        for host in group.placed.hosts or [group.placed]:
            by_host.setdefault(host, []).extend([group.selector] if group.selector else [])
    unions = [drive_filters.union(each) if each else None for each in by_host.values()]
    alike = all(each == unions[0] for each in unions)
    if all(group.placed.hosts for group in groups):
        _put_role("osd", Placed(tuple(map(str, by_host))), groups[0].where, imported)
    elif len(by_host) == 1 and (len(groups) == 1 or not groups[0].placed.unknown):
        _put_role("osd", groups[0].placed, groups[0].where, imported)
    else:
        alike = False
        imported.leave(f"the placements of {names}", "they do not make one list of hosts")
    if alike and unions[0]:
        imported.put("drives", value=unions[0])
    elif groups[0].selector:
        imported.leave(f"the drives of {names}", "a site has one selection for all OSD hosts; import one spec alone")
    if any(group.layout != groups[0].layout for group in groups):
        imported.leave(f"the method and OSDs per drive of {names}", "they differ, and a site has one layout")
    elif groups[0].layout:
        imported.put("layout", value=groups[0].layout)
