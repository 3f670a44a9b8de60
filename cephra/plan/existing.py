"""The plan for a cluster that cephra did not build: what it must leave alone, and how that differs from the RA."""

from __future__ import annotations

import contextlib
import ipaddress
import math
from collections import Counter
from collections.abc import Iterator

from cephra.english import some_of
from cephra.errors import CephraError
from cephra.masking import is_secret
from cephra.node.ceph import healing
from cephra.node.ceph.sharing import BESIDE_BULK_POOLS
from cephra.node.inventory.types import ExistingCluster, OptionInEffect
from cephra.plan import differences
from cephra.plan.cluster import risky_settings, sizing, tuning
from cephra.plan.cluster.options import Config
from cephra.plan.deviation import Deviation
from cephra.plan.shape import Shape
from cephra.plan.survey import Network, Survey
from cephra.ra.merge import merge
from cephra.ra.schema import Layout, Networks, Pool, Settings, System
from cephra.ra.sections.site import Liberty
from cephra.ra.tree import Map
from cephra.units import parse_size, size_text

AS_FOUND, FOUND = "as found", "the cluster was built so"
PG_MARGIN = 0.9
"""Of Ceph's limit, as placement groups spread unevenly."""


def unless(liberty: str) -> str:
    return f"not cephra's cluster; name {liberty} in existing.allow to permit it"


def restrained(settings: Settings, survey: Survey | None = None) -> Settings:
    """Without what the site does not allow, and with the cluster's own networks where it names none."""
    if not settings.is_existing:
        return settings
    allowed = settings.existing.allow
    baseline: Map = {}
    # The drives of its OSDs are not among the selected ones.
    benchmark: Map = {"workloads": {name: {"read_ahead": None} for name in settings.benchmark.workloads}}
    if "drive_baseline" not in allowed:
        baseline["drives"] = {"tests": None}
    if "network_baseline" not in allowed:
        baseline["network"] = {"enabled": False}
    if "osd_baseline" not in allowed:
        baseline["osds"] = False
    if "drop_caches" not in allowed:
        benchmark["drop_caches"] = False
    less = {"baseline": baseline, "benchmark": benchmark}
    update = {
        key: type(part := getattr(settings, key)).model_validate(merge(part.model_dump(exclude_none=True), less[key]))
        for key in less
    }
    if "os_tuning" not in allowed:
        update["os"] = System()
    if survey and survey.cluster and not settings.networks.public:
        update["networks"] = Networks(public=_public_network(survey))
    return settings.model_copy(update=update)


def _public_network(survey: Survey) -> Network | None:
    """Of the cluster's, the one in which most of the site's hosts are."""
    assert survey.cluster
    networks = []
    for text in survey.cluster["networks"]["public"]:
        with contextlib.suppress(ValueError):
            networks.append(ipaddress.ip_network(text, strict=False))
    return max(networks, key=lambda net: sum(bool(survey.links(host, net)) for host in survey.inventory), default=None)


def withheld(settings: Settings, survey: Survey | None) -> Iterator[Deviation]:
    """All that `restrained` takes away, and the flags."""
    allowed, seen = settings.existing.allow, [survey.inventory[host] for host in survey.hosts("all")] if survey else []
    for liberty, key, wanted, paper, actual in (
        ("drive_baseline", "baseline.drives", settings.baseline.drives.tests, "measured", "not measured"),
        ("network_baseline", "baseline.network", settings.baseline.network.enabled, "measured", "not measured"),
        ("drop_caches", "benchmark.drop_caches", settings.benchmark.drop_caches, "true", "false"),
        ("flags", "benchmark.scrubbing_and_balancing", True, "off during tests", AS_FOUND),
    ):
        if wanted and liberty not in allowed:
            yield Deviation(key, paper, actual, unless(liberty))
    for name, workload in settings.benchmark.workloads.items():
        if workload.read_ahead is not None:
            key, reason = f"benchmark.workloads.{name}.read_ahead", "cephra leaves the drives of such OSDs alone"
            yield Deviation(key, size_text(workload.read_ahead), AS_FOUND, reason)
    for key, value in tuning.wanted(settings).items():
        found = {knob["value"] if (knob := host["tuning"].get(key)) else None for host in seen}
        unseen = settings.existing.hosts is None
        if "os_tuning" in allowed and unseen:
            yield Deviation(f"os.{key}", value, AS_FOUND, "on the OSD hosts; name their minions in existing.hosts")
        elif "os_tuning" not in allowed and (unseen or found != {value}):
            actual = ", ".join(sorted(filter(None, found))) if not unseen else ""
            yield Deviation(f"os.{key}", value, actual or AS_FOUND, unless("os_tuning"))


def forbidden(settings: Settings) -> Iterator[str]:
    """What cannot be left out quietly, as it is the test itself."""
    for name, workload in settings.benchmark.workloads.items():
        if not ((failure := workload.failure) and settings.benchmark.runs(name)):
            continue
        deeds: list[tuple[object, str, Liberty]] = [
            (True, "stop OSDs", "stop_osds"),
            (failure.kill, "kill OSDs", "kill_osds"),
            (failure.rebuild, "mark OSDs out, which moves every pool's data", "mark_osds_out"),
            (failure.mclock_profile, "change the mClock profile", "ceph_options"),
        ]
        for is_asked, deed, liberty in deeds:
            if is_asked and liberty not in settings.existing.allow:
                yield f"cephra.benchmark.workloads.{name}.failure: would {deed}, and this is {unless(liberty)}"
    if settings.places_gateways and "services" not in settings.existing.allow:
        yield f"cephra.s3_endpoint: is not set, so cephra would place gateways, and this is {unless('services')}"
    elif settings.places_gateways and not (settings.roles.rgw or settings.existing.hosts):
        yield "cephra.roles.rgw: is required to place gateways; name minions on hosts of the cluster"
    if settings.uses("cephfs") and "services" not in settings.existing.allow:
        yield f"cephra.benchmark.workloads: `cephfs` would add a file system, and this is {unless('services')}"
    for name in (name for name, pool in settings.pools.items() if pool.device_class or pool.crush_rule):
        yield f"cephra.pools.{name}: on an existing cluster, existing.crush_rule chooses the OSDs of all pools"


def shape(cluster: ExistingCluster, client_hosts: int) -> Shape:
    osds, sizes = cluster["osds"], Counter[tuple[str, str]]()
    for osd in osds:
        sizes[osd["host"], osd["device"]] += osd["size"]
    drives = Counter(host for host, _ in sizes)
    return Shape(
        mon_hosts=len(cluster["monitors"]),
        client_hosts=client_hosts,
        drives=tuple(drives.values()),
        smallest_drive=min(sizes.values()),
        memory_per_drive=min(osd["memory"] // drives[osd["host"]] for osd in osds) or None,
        cores_per_drive=None,
    )


def fill_limit(cluster: ExistingCluster, sized: dict[str, Pool]) -> float:
    """The share of its OSDs that data may fill. A survey of an earlier release tells only of hosts."""
    by_host: dict[str, Counter[str]] = {}
    for osd in cluster["osds"]:
        by_host.setdefault(osd["host"], Counter())[osd["device"]] += osd["size"]
    domains = cluster.get("domains") or [list(drives.values()) for drives in by_host.values()]
    others_heal_share, near_full = cluster.get("heal_share", 1.0), cluster.get("near_full", healing.NEAR_FULL)
    return sizing.fill_limit(domains, sized, others_heal_share, near_full)


def room(cluster: ExistingCluster, limit: float) -> int:
    """The raw bytes that cephra may fill."""
    return _coarse(int(min(_free(cluster, limit), _most_beside_bulk_pools(cluster))))


def why_capped(cluster: ExistingCluster, limit: float) -> str | None:
    """The reason, if test data gets less than the space that is free under `limit`."""
    if _most_beside_bulk_pools(cluster) >= _free(cluster, limit):
        return None
    return (
        f"test data may take {BESIDE_BULK_POOLS:.0%} of the cluster, or the autoscaler could shrink its bulk pools "
        f"({some_of(cluster['bulk_pools'])})"
    )


def _free(cluster: ExistingCluster, limit: float) -> float:
    """In raw bytes. What cephra's own pools hold counts as free."""
    osds = cluster["osds"]
    # The fullest OSD is the first to stop the whole cluster.
    free = min(limit - osd["used"] / osd["size"] for osd in osds) * sum(osd["size"] for osd in osds)
    return free + sum(pool["raw_bytes"] for pool in cluster["pools"] if pool["ours"])


def _most_beside_bulk_pools(cluster: ExistingCluster) -> float:
    if not cluster.get("bulk_pools"):
        return math.inf
    return BESIDE_BULK_POOLS * sum(osd["size"] for osd in cluster["osds"])


def _coarse(size: int) -> int:
    """Rounded down to three binary digits, so that images keep their size while other data comes and goes."""
    spare = max(size.bit_length() - 3, 0)
    return max(size, 0) >> spare << spare


def layout(wanted: Layout, cluster: ExistingCluster, deviations: list[Deviation]) -> Layout:
    counts = sorted(set(Counter((osd["host"], osd["device"]) for osd in cluster["osds"]).values()))
    if counts != [wanted.osds_per_drive]:
        actual = ", ".join(map(str, counts))
        deviations.append(Deviation("layout.osds_per_drive", str(wanted.osds_per_drive), actual, FOUND))
    if (apart := {osd["own_db"] for osd in cluster["osds"]}) != {bool(wanted.db_percent)}:
        actual = "a DB apart from the data" if True in apart else "no separate DB"
        deviations.append(Deviation("layout.db_percent", str(wanted.db_percent or "not set"), actual, FOUND))
    if wanted.symmetric:
        deviations.append(Deviation("layout.symmetric", "true", AS_FOUND, FOUND))
    if wanted.encrypted:
        deviations.append(Deviation("layout.encrypted", "true", AS_FOUND, FOUND))
    plain = {"db_percent": None, "symmetric": False, "encrypted": False}
    return wanted.model_copy(update={"osds_per_drive": counts[-1], **plain})


def hardware(paper: Settings, cluster: ExistingCluster) -> Iterator[Deviation]:
    """As far as the OSDs tell of it."""
    published, osds = paper.hardware, cluster["osds"]
    for key, names in (("cpu", [osd["cpu"] for osd in osds]), ("drive", [osd["model"] for osd in osds])):
        if (model := getattr(published, key)) and not all(differences.is_model(name, model) for name in names):
            actual = ", ".join(dict.fromkeys(name or "unnamed" for name in names))
            yield Deviation(f"hardware.{key}", model, actual, differences.OTHER_HARDWARE)
    if (memory := published.memory) and any(abs(osd["memory"] / memory - 1) > differences.TOLERANCE for osd in osds):
        actual = ", ".join(dict.fromkeys(size_text(osd["memory"]) for osd in osds))
        yield Deviation("hardware.memory", size_text(memory), actual, differences.OTHER_HARDWARE)
    if paper.about.software:
        yield Deviation("about.software", paper.about.software, "; ".join(releases(cluster)), FOUND)


def releases(cluster: ExistingCluster) -> list[str]:
    return [f"Ceph {version.split()[2]}" for version in cluster["versions"]]


def options(wanted: Config, settings: Settings, cluster: ExistingCluster | None, deviations: list[Deviation]) -> Config:
    """Those that differ and may be set for the test. cephra restarts no daemon of such a cluster."""
    allowed, config = "ceph_options" in settings.existing.allow, Config()
    for who, name, value in ((who, name, value) for who, each in wanted.items() for name, value in each.items()):
        key = f"ceph.config.{who}.{name}"
        found = cluster["options"].get(f"{who} {name}") if cluster else OptionInEffect(values=[AS_FOUND], live=True)
        if found is None:
            deviations.append(Deviation(key, value, "not set", "this release of Ceph has no such option"))
        elif is_secret(name, value):
            deviations.append(Deviation(key, value, AS_FOUND, "a secret is not lent to such a cluster; set it by hand"))
        elif all(same(value, each) for each in found["values"]):
            continue
        elif allowed and found["live"]:
            config.setdefault(who, {})[name] = value
        else:
            reason = "it needs a restart, which cephra leaves to you" if allowed else unless("ceph_options")
            deviations.append(Deviation(key, value, ", ".join(found["values"]) or "empty", reason))
    return config


def same(one: str, other: str) -> bool:
    """Ceph writes 1G as 1073741824, False as false, 0.5 as 0.500000, and a level of logging 0 as 0/0."""

    def forms(text: str) -> set[object]:
        text = text.strip().lower()
        found: set[object] = {text, risky_settings.BOOLEANS.get(text, text), f"{text}/{text}"}
        for parse in (float, parse_size):
            with contextlib.suppress(ValueError):
                found.add(parse(text))
        return found

    return bool(forms(one) & forms(other))


def pools(
    sized: dict[str, Pool], cluster: ExistingCluster, spare_pgs: int, deviations: list[Deviation]
) -> dict[str, Pool]:
    """Within the cluster's limit on placement groups, which cephra does not raise here."""
    rule, limit = cluster["rule"], cluster["max_pgs_per_osd"]
    left = PG_MARGIN * limit * len(cluster["osds"]) - spare_pgs
    left -= sum(pool["pgs"] for pool in cluster["pools"] if not pool["ours"])
    fitted = {}
    for name, pool in sized.items():
        if pool.width > rule["domains"]:
            raise CephraError(
                f"cephra.pools.{name}: needs {pool.width} failure domains, and CRUSH rule {rule['name']} has "
                f"{rule['domains']} of the kind {rule['failure_domain']}. Lower it, or set existing.crush_rule"
            )
        if (most := left / len(sized) / pool.width) < 1:
            raise CephraError(f"cephra.pools.{name}: the cluster has no room under its mon_max_pg_per_osd of {limit}")
        if (pg_num := min(pool.pg_num or 1, 2 ** math.floor(math.log2(most)))) != pool.pg_num:
            reason = f"the cluster allows {limit} per OSD, its own pools counted"
            deviations.append(Deviation(f"pools.{name}.pg_num", str(pool.pg_num), str(pg_num), reason))
        fitted[name] = pool.model_copy(update={"pg_num": pg_num})
    return fitted


def advice(cluster: ExistingCluster) -> Iterator[str]:
    if busy := [pool for pool in cluster["pools"] if not pool["ours"] and pool["iops"] and pool["name"] != ".mgr"]:
        names, iops = ", ".join(pool["name"] for pool in busy), sum(pool["iops"] for pool in busy)
        yield f"Other clients did {iops:,} IOPS in {names} at the check. They and the test slow each other."
    if len(classes := sorted({osd["class"] for osd in cluster["osds"]})) > 1:
        yield (
            f"CRUSH rule {cluster['rule']['name']} spans the device classes {', '.join(classes)}; "
            "name another in existing.crush_rule to measure one."
        )
    if len(cluster["versions"]) > 1:
        yield f"The cluster runs several releases: {', '.join(releases(cluster))}."
    if cluster["health"] != "HEALTH_OK":
        yield f"The cluster was at {cluster['health']} before the test."
