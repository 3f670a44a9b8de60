"""Imports cephadm's service specs, in the forms with and without `spec:`, and DeepSea's drive groups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from cephra.errors import CephraError
from cephra.formats.importers import options, osd_specs
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.placement import HostLabels, put_role, resolve_placement
from cephra.formats.importers.section import Section, parse_host_name, redact
from cephra.ra.keys import fold
from cephra.ra.tree import Tree, get_map

KIND = "cephadm service specs"
MAX_SPECS = 2000
HOST_STATES = ("offline", "maintenance")
"""The words that may follow a host's labels in the table of `ceph orch host ls`."""
DEFAULT_COUNTS = {"mon": 5, "mgr": 2, "rgw": 2, "mds": 2}
"""How many daemons cephadm places for a spec without a placement."""
WORKLOAD_SERVICES = {"rgw": "client.rgw", "mds": "mds"}
"""The daemons that cephra places for a workload, and the section of their options."""
REASONS_BY_KEY = {
    "cephra keeps an OSD's DB and WAL on its own drive; see `layout.db_percent`": (
        r"(db|wal|journal)_(devices|slots|size)|block_(db|wal)_size"
    ),
    "set `layout.encrypted` yourself, for all OSDs": r"encrypted|encryption|tpm2",
    "cephra takes a host's address from networks.public": r"addr",
    "it tells of the old cluster's state": r"status|events|osd_id_claims",
    "cephra's gateways have their own zone, port and certificate; see `s3`": r"rgw_.*|ssl|generate_cert",
    "an OSD spec's config reaches no daemon; put it under ceph.config.osd": r"config",
}
"""Each reason for leaving out a key of a spec, with a regular expression of its keys."""
_UNMANAGED = "it is unmanaged, so cephadm places nothing by it"


class NothingPlaced(CephraError):
    """The specs are sound, but give a site nothing."""


def is_spec(document: Tree) -> bool:
    """Return whether a document is a service spec."""
    return "service_type" in _collect_keys(document)


def is_host(document: Tree) -> bool:
    """Return whether a document is an entry of `ceph orch host ls`."""
    keys = _collect_keys(document)
    return "hostname" in keys and bool(keys & {"addr", "labels"}) and "service_type" not in keys


def is_drive_groups(document: Tree) -> bool:
    """Return whether a document holds DeepSea's drive groups, by their names."""
    return any("data_devices" in _collect_keys(group) for group in get_map(document).values())


def _collect_keys(document: Tree) -> set[str]:
    return {fold(key) for key in get_map(document)}


def parse_host_table(text: str) -> list[Tree]:
    """Return the entries of `ceph orch host ls` without --format. Its labels have commas or spaces between them."""
    entries: list[Tree] = []
    _heading, *lines = text.strip().split("\n")
    for line in lines:
        columns = line.split()
        if len(columns) < 2 or re.search(r"hosts? in cluster", line):
            continue
        hostname, _address, *words = columns
        labels: list[Tree] = []
        for word in words:
            labels += [label for label in word.split(",") if label.lower() not in HOST_STATES]
        entries.append({"hostname": hostname, "labels": labels})
    return entries


def convert(documents: list[Tree], cluster_hosts: Sequence[str] = ()) -> Imported:
    """Import specs and entries of hosts. `cluster_hosts` stand in if the documents list no hosts."""
    if len(documents) > MAX_SPECS:
        raise CephraError(f"holds more than {MAX_SPECS:,} specs")
    has_only_drive_groups = all(is_drive_groups(document) and not is_spec(document) for document in documents)
    imported = Imported("drive groups" if has_only_drive_groups else KIND)
    specs = []
    for number, document in enumerate(documents, 1):
        specs += _parse_document(document, number)
    listed_hosts = dict(_read_host(spec, imported) for service_type, spec in specs if service_type == "host")
    labels = listed_hosts or {host: [] for host in cluster_hosts}

    groups = []
    for service_type, spec in specs:
        if service_type in ("mon", "mgr"):
            _carry_mons_or_mgrs(service_type, spec, labels, imported)
        elif service_type in WORKLOAD_SERVICES:
            _carry_workload_service(service_type, spec, labels, imported)
        elif service_type == "osd" and (spec.get_bool("unmanaged") or spec.get_bool("preview_only")):
            imported.leave_out(spec.where, "it is unmanaged or a preview, so cephadm takes no drive for it")
        elif service_type == "osd":
            groups.append(osd_specs.read_drive_group(spec, labels, imported))
            spec.leave_out_unread(imported, REASONS_BY_KEY)
        elif service_type != "host":
            imported.leave_out(spec.where, "cephra takes the specs of mon, mgr, osd, rgw and mds only")
    if groups:
        osd_specs.carry_drive_groups(groups, imported)
    _choose_admin(labels, imported)
    _leave_out_hosts_without_role(listed_hosts, imported)

    if "drives" in imported.site and "osd" not in imported.site.get("roles", {}):
        imported.put("ceph_salt", value=False)
        imported.note_difference(
            "ceph_salt", "it is off, or ceph-salt's pillar could bring in more OSD hosts than the spec meant"
        )
    if not imported.site and not groups:
        message = "its specs place no mon, mgr, osd, rgw or mds on hosts that it names; nothing carries over"
        if all(service_type == "host" for service_type, _ in specs):
            message += ". Import it together with `ceph orch ls --export`"
        raise NothingPlaced(message)
    return imported


def _parse_document(document: Tree, number: int) -> list[tuple[str, Section]]:
    """Return each spec in a document with its service type. The keys under `spec:` join those beside it."""
    if is_host(document):
        hostname = Section(document, "").get("hostname")
        return [("host", Section(document, f"host.{redact(hostname)}"))]
    if not is_spec(document):
        if not is_drive_groups(document) or "spec" in get_map(document):
            raise CephraError(f"document {number}: has no service_type")
        return [("osd", Section(group, redact(name))) for name, group in get_map(document).items()]
    outer = Section(document, f"document {number}")
    inner = outer.get_section("spec")
    given_twice = outer.data.keys() & inner.data.keys()
    if given_twice:
        raise CephraError(f"{outer.locate(min(given_twice))}: is given both beside `spec` and in it")
    service_type = str(outer.get("service_type")).strip().lower()
    name = outer.get("service_id") or outer.data.get("hostname")
    outer.mark_read("service_name")
    settings = {key: outer.data[key] for key in outer.list_unread()} | inner.data
    where = ".".join(redact(part) for part in (service_type, name) if part)
    return [(service_type, Section(settings, where))]


def _read_host(spec: Section, imported: Imported) -> tuple[str, list[str]]:
    """Return a host's name and its labels."""
    name = parse_host_name(spec.get("hostname"), spec.locate("hostname"))
    labels = [str(label) for label in spec.get_list("labels")]
    if not spec.data.get("status"):
        spec.mark_read("status")
    spec.leave_out_unread(imported, REASONS_BY_KEY)
    return name, labels


def _carry_mons_or_mgrs(role: str, spec: Section, labels: HostLabels, imported: Imported) -> None:
    if spec.get_bool("unmanaged"):
        imported.leave_out(spec.where, _UNMANAGED)
        hint = "the hosts that have one; the spec is unmanaged, and `ceph orch ps` lists them"
        imported.hints[f"roles.{role}"] = hint
        return
    if role in imported.site.get("roles", {}):
        raise CephraError(f"{spec.where}: is given twice")
    if not spec.data.get("placement"):
        spec.data["placement"] = {"count": DEFAULT_COUNTS[role]}
    placement = resolve_placement(spec, labels, imported, may_choose=True)
    put_role(role, placement, spec.where, imported)
    if role == "mon" and spec.get("networks"):
        networks = ",".join(str(network) for network in spec.get_list("networks"))
        options.carry_network(imported, "public", networks, spec.locate("networks"))
    _carry_config(role, spec, imported)
    spec.leave_out_unread(imported, REASONS_BY_KEY)


def _carry_workload_service(role: str, spec: Section, labels: HostLabels, imported: Imported) -> None:
    """Carry over the first rgw or mds spec only, as a site has one set of gateways and one file system."""
    if spec.get_bool("unmanaged"):
        imported.leave_out(spec.where, _UNMANAGED)
        return
    if role in imported.site.get("roles", {}):
        imported.leave_out(spec.where, f"a site has one {role} service, and another spec came first")
        return
    section = Section(spec.data.get("placement") or {"count": DEFAULT_COUNTS[role]}, spec.locate("placement"))
    per_host = section.get_int("count_per_host", 1) if role == "rgw" else 1
    # Hide the key that was just read, or resolving the placement would report it as left out.
    spec.data["placement"] = {key: section.data[key] for key in section.list_unread()}
    placement = resolve_placement(spec, labels, imported, may_choose=True)
    put_role(role, placement, spec.where, imported)

    daemon_count = section.get_int("count", 0)
    host_count = len(placement.hosts)
    if 0 < host_count < daemon_count:
        if role == "rgw" and daemon_count % host_count == 0:
            per_host = daemon_count // host_count
        else:
            imported.note_difference(section.locate("count"), "each of the hosts gets one daemon, which makes fewer")
    if per_host > 1:
        imported.put("s3", "gateways_per_host", value=per_host)
    if not placement.hint:
        difference = "cephra places these daemons only for a plan with an S3 or CephFS workload"
        imported.note_difference(spec.where, difference)
    _carry_config(WORKLOAD_SERVICES[role], spec, imported)
    spec.leave_out_unread(imported, REASONS_BY_KEY)


def _carry_config(who: str, spec: Section, imported: Imported) -> None:
    """Carry over a spec's Ceph options. Those of a manager's module, which have a slash, keep their spelling."""
    config = spec.get_section("config")
    for key, value in config.data.items():
        name = config.spellings[key] if "/" in key else key
        options.carry_untyped_option(imported, who, name, value, config.locate(key))


def _choose_admin(labels: HostLabels, imported: Imported) -> None:
    """Give the admin role to the first monitor with the label `_admin`."""
    monitors = list(imported.site.get("roles", {}).get("mon", ()))
    for host, host_labels in labels.items():
        if "_admin" in host_labels and host in monitors:
            imported.put("roles", "admin", value=[host])
            return


def _leave_out_hosts_without_role(hosts: Iterable[str], imported: Imported) -> None:
    hosts_with_role = set()
    for members in imported.site.get("roles", {}).values():
        if isinstance(members, list):
            hosts_with_role.update(members)
    for host in hosts:
        if host not in hosts_with_role:
            imported.leave_out(f"host.{host}", "no spec here gives it a role")
