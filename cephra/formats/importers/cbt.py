"""A CBT job file: its hosts and pools. `cbt_points` has its benchmarks."""

from __future__ import annotations

import ipaddress
import re

from cephra.english import counted
from cephra.errors import CephraError
from cephra.formats.importers import cbt_points, cbt_sweeps
from cephra.formats.importers.cbt_sweeps import Profiles
from cephra.formats.importers.imported import Imported, Keys, host_name, shown
from cephra.ra.tree import Map, Tree, get_map

KIND = "a CBT job"
PGS = 1024
"""CBT's default."""
REASONS = {
    "Salt takes the place of SSH": r"user|common|pdsh_.*",
    "cephadm makes BlueStore OSDs, without a file system": r"fs|mkfs_opts|mount_opts",
    "cephra and cephadm bring their own programs and folders": r".*_cmd|.*_dir|clusterid|.*valgrind|version_compat",
    "import that file along with this one": r"conf_file|ceph\.conf",
    "no point that carries over needs them": r"rgws|mdss|rgw_pools",
    "cephra sizes the file system's metadata pool itself": r"cephfs_pools",
    "cephra builds a cluster once for all points": r"rebuild_every_test",
    "the points run on a healthy cluster, without recovery or scrubbing": r"(recovery|scrub\w*)_test",
    "cephra watches the hosts and writes its report by itself": r"monitoring_profiles|report",
    "cephra's pools span all OSDs, with a host for each replica": r"crush_profiles?",
}


def in_teuthology(document: Tree) -> list[Tree]:
    """Return the CBT jobs among the tasks of a teuthology job."""
    tasks = get_map(document).get("tasks")
    return [get_map(task)["cbt"] for task in tasks if "cbt" in get_map(task)] if isinstance(tasks, list) else []


def convert_teuthology(document: Tree) -> Imported:
    job, *others = in_teuthology(document)
    if others:
        raise CephraError(f"holds {len(others) + 1} cbt tasks; import one at a time")
    imported = convert(job)
    top = Keys(document, "")
    not_cbts = "it is teuthology's, and only the cbt task carries over"
    for task in top.listed("tasks"):
        for name in task if isinstance(task, dict) else [task]:
            if name != "cbt":
                imported.leave(f"tasks.{shown(name)}", not_cbts)
    top.leave_rest(imported, {not_cbts: ".*"})
    return imported


def convert(document: Tree) -> Imported:
    job, imported = Keys(document, ""), Imported(KIND)
    cluster, benchmarks = job.section("cluster"), job.section("benchmarks")
    if not cluster.data or not benchmarks.data:
        raise CephraError("a CBT job needs both `cluster` and `benchmarks`")
    cbt_points.require_known(benchmarks)
    imported.existing = cluster.flag("use_existing", True)
    clients = _roles(cluster, imported)
    found = cbt_points.Points(imported, len(clients), job.section("client_endpoints"), _s3_profile(cluster))
    found.read(benchmarks)
    _services(cluster, {dict(point.fixed)["tool"] for point in found.points}, imported)
    names = _pools(cluster, list(dict.fromkeys(point.profiles for point in found.points)), imported)

    if not (iterations := cluster.number("iterations", 0, least=0)):
        imported.differ("cluster.iterations", "without it CBT runs nothing; each point runs once")
    imported.put("benchmark", "iterations", value=iterations or 1)
    imported.put("benchmark", "drop_caches", value=True)
    if imported.existing:
        imported.differ("benchmark.drop_caches", "CBT always drops them; here `existing.allow` must name it first")
        if any("read_ahead" in dict(point.fixed) for point in found.points):
            imported.differ("osd_ra", "it is in the site, but cephra leaves an existing cluster's drives alone")
    found.put_sizes()
    imported.put("benchmark", "workloads", value=cbt_sweeps.workloads(found.points, names, imported))
    cluster.leave_rest(imported, REASONS)
    job.leave_rest(imported, REASONS)
    where = "an existing" if imported.existing else "a new"
    imported.kind = f"{KIND} of {counted(len(found.points), 'point')}, for {where} cluster"
    return imported


def _roles(cluster: Keys, imported: Imported) -> list[str]:
    head, clients = _hosts(cluster, "head", imported), _hosts(cluster, "clients", imported)
    if not clients:
        raise CephraError("cluster.clients: names no host, and the points depend on how many there are")
    if imported.existing:
        roles = {"admin": head[:1], "client": clients}
        for key in filter(cluster.get, ("mons", "mgrs", "osds", "osds_per_node")):
            imported.leave(cluster.at(key), "cephra asks an existing cluster for its hosts and OSDs")
    else:
        roles = {role: _hosts(cluster, f"{role}s", imported) for role in ("mon", "mgr", "osd")}
        roles |= {"admin": [host for host in head[:1] if host in roles["mon"]], "client": clients}
        if head and not roles["admin"]:
            imported.leave("cluster.head", "Ceph's commands run on a monitor, and it is none")
        for key in ("mons", "mgrs"):
            if isinstance(cluster.get(key), dict):
                imported.differ(cluster.at(key), "each host gets one daemon, with its address in networks.public")
        if per_host := cluster.number("osds_per_node", 0):
            imported.put("own_hardware", "drives_per_host", value=per_host)
            imported.differ("cluster.osds_per_node", "only `cephra plan` counts on it; `drives` chooses the drives")
    imported.site = {"roles": {role: hosts for role, hosts in roles.items() if hosts}, **imported.site}
    return clients


def _s3_profile(cluster: Keys) -> str:
    return cbt_sweeps.key_of(get_map(cluster.data.get("rgw_pools")).get("buckets_data", "default"))


def _services(cluster: Keys, tools: set[object], imported: Imported) -> None:
    for tool, role, key in (("s3", "rgw", "rgws"), ("cephfs", "mds", "mdss")):
        if tool in tools and imported.existing:
            also = " on `roles.rgw`; or name the cluster's own gateways in `s3_endpoint`" if tool == "s3" else ""
            imported.questions["existing.allow"] = f"`services`, so that cephra may place daemons of its own{also}"
        elif tool in tools and (hosts := _hosts(cluster, key, imported)):
            imported.put("roles", role, value=list(hosts))
    if "s3" in tools and cluster.get("rgw_pools"):
        imported.differ("cluster.rgw_pools", "only the profile of buckets_data counts; cephra sizes the other pools")
    if "s3" in tools and not imported.existing:
        counts = [len(each) for each in get_map(cluster.data.get("rgws")).values() if isinstance(each, dict)]
        if max(counts, default=1) > 1:
            imported.put("s3", "gateways_per_host", value=max(counts))


def _hosts(cluster: Keys, key: str, imported: Imported) -> list[str]:
    """One host, a list, or the keys of a map; each as [user@]host[:port]."""
    given = cluster.get(key)
    entries = [str(each) for each in (given if isinstance(given, dict) else cluster.listed(key)) if each]
    hosts = []
    for entry in (part.strip() for each in entries for part in each.split(",")):
        hosts.append(host_name(re.sub(r":\d+$", "", entry.rpartition("@")[2]), cluster.at(key)))
        if hosts[-1] != entry:
            imported.leave(f"the user or port in {cluster.at(key)}", "Salt takes the place of SSH")
        if _is_address(hosts[-1]):
            imported.differ(hosts[-1], "a role takes minion ids; put this host's in its place")
    return list(dict.fromkeys(hosts))


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return host == "localhost"


def _pools(cluster: Keys, used: list[Profiles], imported: Imported) -> dict[Profiles, str]:
    """Never under the job's names for them: on an existing cluster, those may be somebody's pools."""
    profiles, codes = cluster.section("pool_profiles"), cluster.section("erasure_profiles")
    names: dict[Profiles, str] = {}
    pools: dict[str, Map | None] = {"cephra": None}
    for each in used:
        name = "cephra" if len(used) == 1 else cbt_sweeps.free_name(f"cephra-{each.data}", pools)
        if each == cbt_sweeps.NOT_MADE:
            names[each], pools[name] = name, {"size": 3}
            imported.questions[f"pools.{name}"] = (
                "the layout of the pool that has the job's volumes. CBT made no pool, so the job does not tell it, and "
                "it may be erasure-coded; `ceph osd pool ls detail` does"
            )
            continue
        names[each], pools[name] = name, _pool(profiles, each.data, codes, imported)
        if each.images != each.data:
            images = _pool(profiles, each.images, codes, imported)
            pools[name] = {"size": images.get("size", 3), **get_map(pools[name])}
            imported.differ(profiles.at(each.images), "cephra sizes the pool for the images' metadata itself")
    for section in (profiles, codes):
        section.leave_rest(imported, {"no point that carries over uses it": ".*"})
    if used != [cbt_sweeps.NOT_MADE]:
        imported.put("pools", value=pools)
    return names


def _pool(profiles: Keys, name: str, codes: Keys, imported: Imported) -> Map:
    if name not in profiles.data:
        imported.differ(profiles.at(name), f"the job lacks it; as in CBT, the pool gets {PGS} placement groups")
    profile = profiles.section(name)
    pool: Map = {"pg_num": (pgs := profile.number("pg_size", PGS))}
    if profile.number("pgp_size", pgs) != pgs:
        imported.leave(profile.at("pgp_size"), "pgp_num follows pg_num")
    replication = str(profile.get("replication", "replicated")).strip().lower()
    if replication == "erasure":
        profile.get("ec_overwrites")  # always on
        pool["erasure"] = _code(codes, cbt_sweeps.key_of(profile.get("erasure_profile", "default")), imported)
    else:
        pool["size"] = 3 if replication == "replicated" else profile.number("replication", 3)
        if replication == "replicated":
            imported.differ(profiles.at(name), "it leaves the number of replicas to the cluster's default; taken as 3")
    profile.leave_rest(imported, REASONS)
    return pool


def _code(codes: Keys, name: str, imported: Imported) -> Map:
    if name not in codes.data:
        imported.differ(f"erasure profile {shown(name)}", "the job does not define it; taken as Ceph's default, 2+2")
        return {"k": 2, "m": 2}
    code = codes.section(name)
    chunks: Map = {"k": code.number("erasure_k", 6), "m": code.number("erasure_m", 2)}
    imported.differ(codes.at(name), "CBT spreads the chunks over OSDs, and cephra over hosts")
    code.leave_rest(imported)
    return chunks
