"""Imports a CBT job. Its hosts are read here, its pools in `cbt_pools` and its benchmarks in `cbt_benchmarks`."""

from __future__ import annotations

import ipaddress
import re

from cephra.english import counted
from cephra.errors import CephraError
from cephra.formats.importers import cbt_benchmarks, cbt_pools, cbt_reasons, cbt_sweeps
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import ANY_KEY, Section, parse_host_name, redact
from cephra.ra.tree import Tree, get_map

KIND = "a CBT job"
_ALLOW_SERVICES = "`services`, so that cephra may place daemons of its own"


def find_teuthology_jobs(document: Tree) -> list[Tree]:
    """Return the CBT jobs among the tasks of a teuthology job."""
    tasks = get_map(document).get("tasks")
    if not isinstance(tasks, list):
        return []
    return [task["cbt"] for task in tasks if isinstance(task, dict) and "cbt" in task]


def convert_teuthology(document: Tree) -> Imported:
    """Import the one CBT job in a teuthology job, and report the rest as left out."""
    jobs = find_teuthology_jobs(document)
    if len(jobs) > 1:
        raise CephraError(f"holds {len(jobs)} cbt tasks; import one at a time")
    imported = convert(jobs[0])
    top = Section(document, "")
    reason = "it is teuthology's, and only the cbt task carries over"
    for task in top.get_list("tasks"):
        names = list(task) if isinstance(task, dict) else [task]
        for name in names:
            if name != "cbt":
                imported.leave_out(f"tasks.{redact(name)}", reason)
    top.leave_out_unread(imported, {reason: ANY_KEY})
    return imported


def convert(document: Tree) -> Imported:
    """Import a CBT job as roles, pools and workloads."""
    job = Section(document, "")
    cluster = job.get_section("cluster")
    benchmarks = job.get_section("benchmarks")
    if not cluster.data or not benchmarks.data:
        raise CephraError("a CBT job needs both `cluster` and `benchmarks`")
    cbt_benchmarks.require_supported(benchmarks)
    imported = Imported(KIND, existing=cluster.get_bool("use_existing", True))
    clients = _carry_roles(cluster, imported)

    endpoints = job.get_section("client_endpoints")
    reader = cbt_benchmarks.BenchmarkReader(imported, len(clients), endpoints, _get_s3_profile(cluster))
    collected = reader.read(benchmarks)
    points = list(collected.points)
    tools = {dict(point.fixed)["tool"] for point in points}
    if "s3" in tools:
        _carry_gateways(cluster, imported)
    if "cephfs" in tools:
        _carry_metadata_servers(cluster, imported)
    if "s3" in tools:
        _carry_s3_settings(cluster, imported)
    used_profiles = list(dict.fromkeys(point.profiles for point in points))
    pool_names = cbt_pools.carry_pools(cluster, used_profiles, imported)

    _carry_run_settings(cluster, points, imported)
    collected.put_data_sizes()
    imported.put("benchmark", "workloads", value=cbt_sweeps.fold_into_workloads(points, pool_names, imported))
    cluster.leave_out_unread(imported, cbt_reasons.CLUSTER)
    job.leave_out_unread(imported, cbt_reasons.CLUSTER)
    point_count = counted(len(points), "point")
    which_cluster = "an existing" if imported.existing else "a new"
    imported.kind = f"{KIND} of {point_count}, for {which_cluster} cluster"
    return imported


def _carry_run_settings(cluster: Section, points: list[cbt_sweeps.Point], imported: Imported) -> None:
    """Carry over the number of iterations, and CBT's dropping of caches."""
    iterations = cluster.get_int("iterations", 0, minimum=0)
    if not iterations:
        imported.note_difference("cluster.iterations", "without it CBT runs nothing; each point runs once")
    imported.put("benchmark", "iterations", value=iterations or 1)
    imported.put("benchmark", "drop_caches", value=True)
    if imported.existing:
        difference = "CBT always drops them; here `existing.allow` must name it first"
        imported.note_difference("benchmark.drop_caches", difference)
        if any("read_ahead" in dict(point.fixed) for point in points):
            difference = "it is in the site, but cephra leaves an existing cluster's drives alone"
            imported.note_difference("osd_ra", difference)


def _carry_roles(cluster: Section, imported: Imported) -> list[str]:
    """Put the roles into the site, and return the client hosts."""
    head = _read_hosts(cluster, "head", imported)[:1]
    clients = _read_hosts(cluster, "clients", imported)
    if not clients:
        raise CephraError("cluster.clients: names no host, and the points depend on how many there are")
    if imported.existing:
        roles = {"admin": head}
        for key in ("mons", "mgrs", "osds", "osds_per_node"):
            if cluster.get(key):
                imported.leave_out(cluster.locate(key), "cephra asks an existing cluster for its hosts and OSDs")
    else:
        roles = _read_new_cluster(cluster, head, imported)
    roles["client"] = clients
    roles_with_hosts = {role: hosts for role, hosts in roles.items() if hosts}
    imported.site = {"roles": roles_with_hosts, **imported.site}
    return clients


def _read_new_cluster(cluster: Section, head: list[str], imported: Imported) -> dict[str, list[str]]:
    """Return the roles of a cluster that cephra builds, and carry over its number of drives."""
    roles = {role: _read_hosts(cluster, f"{role}s", imported) for role in ("mon", "mgr", "osd")}
    roles["admin"] = [host for host in head if host in roles["mon"]]
    if head and not roles["admin"]:
        imported.leave_out("cluster.head", "Ceph's commands run on a monitor, and it is none")
    for key in ("mons", "mgrs"):
        if isinstance(cluster.get(key), dict):
            difference = "each host gets one daemon, with its address in networks.public"
            imported.note_difference(cluster.locate(key), difference)
    osds_per_host = cluster.get_int("osds_per_node", 0)
    if osds_per_host:
        imported.put("own_hardware", "drives_per_host", value=osds_per_host)
        difference = "only `cephra plan` counts on it; `drives` chooses the drives"
        imported.note_difference("cluster.osds_per_node", difference)
    return roles


def _get_s3_profile(cluster: Section) -> str:
    """Return the name of the pool profile for S3 objects."""
    rgw_pools = get_map(cluster.data.get("rgw_pools"))
    return cbt_sweeps.normalize_name(rgw_pools.get("buckets_data", "default"))


def _carry_gateways(cluster: Section, imported: Imported) -> None:
    if imported.existing:
        imported.questions["existing.allow"] = (
            f"{_ALLOW_SERVICES} on `roles.rgw`; or name the cluster's own gateways in `s3_endpoint`"
        )
        return
    hosts = _read_hosts(cluster, "rgws", imported)
    if hosts:
        imported.put("roles", "rgw", value=hosts)


def _carry_metadata_servers(cluster: Section, imported: Imported) -> None:
    if imported.existing:
        imported.questions["existing.allow"] = _ALLOW_SERVICES
        return
    hosts = _read_hosts(cluster, "mdss", imported)
    if hosts:
        imported.put("roles", "mds", value=hosts)


def _carry_s3_settings(cluster: Section, imported: Imported) -> None:
    if cluster.get("rgw_pools"):
        difference = "only the profile of buckets_data counts; cephra sizes the other pools"
        imported.note_difference("cluster.rgw_pools", difference)
    if not imported.existing:
        gateways_by_host = get_map(cluster.data.get("rgws"))
        most_per_host = max((len(get_map(gateways)) for gateways in gateways_by_host.values()), default=1)
        if most_per_host > 1:
            imported.put("s3", "gateways_per_host", value=most_per_host)


def _read_hosts(cluster: Section, key: str, imported: Imported) -> list[str]:
    """Return the hosts under a key, which has one host, a list or a map by host. Each is [user@]host[:port]."""
    value = cluster.get(key)
    items = list(value) if isinstance(value, dict) else cluster.get_list(key)
    entries = []
    for item in items:
        if item:
            entries += [entry.strip() for entry in str(item).split(",")]
    hosts = []
    for entry in entries:
        host_and_port = entry.rpartition("@")[2]
        host = parse_host_name(re.sub(r":\d+$", "", host_and_port), cluster.locate(key))
        if host != entry:
            imported.leave_out(f"the user or port in {cluster.locate(key)}", "Salt takes the place of SSH")
        if _is_address(host):
            imported.note_difference(host, "a role takes minion ids; put this host's in its place")
        hosts.append(host)
    return list(dict.fromkeys(hosts))


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return True
