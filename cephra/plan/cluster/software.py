"""Which Ceph the hosts get, from where, and whether their versions go together."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from cephra.node.ceph import releases
from cephra.node.ceph.releases import Version
from cephra.node.inventory.types import Inventory
from cephra.node.pillar import Repository
from cephra.plan import roles
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.sections.site import DISTRIBUTION
from cephra.ra.units import some_of

MISMATCH_ALLOWED = "--allow-mismatched-release"
KERNEL_WITH_AES256K = 7


def packages(settings: Settings, held: Sequence[str]) -> list[str]:
    """Those of Ceph that the states install for these roles."""
    builds = not settings.is_existing
    wanted = {
        "cephadm": builds and set(held) & set(roles.IN_CLUSTER),
        "ceph-common": "client" in held or (builds and "admin" in held),
    }
    return [name for name in wanted if wanted[name]]


def _version(facts: Inventory | None, package: str, which: Literal["installed", "offered"]) -> Version | None:
    known = facts.get("packages", {}).get(package) if facts else None
    return releases.version_in(known.get(which)) if known else None


def repository(settings: Settings, held: Sequence[str], facts: Inventory | None) -> Repository | None:
    """None for a host that has its packages already, or is to take them from its own sources."""
    version, mirror = settings.cephadm.version, settings.cephadm.repository or releases.PACKAGES
    if not version or mirror == DISTRIBUTION or not facts or "codename" not in facts:
        return None
    installed = [_version(facts, name, "installed") for name in packages(settings, held)]
    # A load host of an existing cluster may run daemons from those packages, which an upgrade would take along.
    if all(each and (each >= version or settings.is_existing) for each in installed):
        return None
    if facts["os_family"] == "Debian":
        url, index = f"{mirror}/debian-{version}", f"dists/{facts['codename']}/InRelease"
    else:
        url, index = f"{mirror}/rpm-{version}/el{facts['os_major']}", "noarch/repodata/repomd.xml"
    return Repository(version=str(version), url=url, key=f"{mirror}/keys/release.asc", index=f"{url}/{index}")


def _will_have(settings: Settings, survey: Survey, host: str, package: str) -> Version | None:
    """After orch.prepare."""
    facts, wanted = survey.inventory.get(host), settings.cephadm.version
    installed = _version(facts, package, "installed")
    if wanted and repository(settings, roles.of(survey.members, host), facts):
        return max(installed or wanted, wanted)
    return installed or _version(facts, package, "offered")


def version(settings: Settings, survey: Survey) -> Version | None:
    """Of the cluster, as it is or will be. Without a word from the site, cephadm takes an image of its own release."""
    if survey.ceph:
        return releases.version_in(survey.ceph["version"])
    tagged = releases.version_in((settings.cephadm.image or "").rpartition("/")[2])
    if tagged and tagged.release in releases.RELEASES and tagged.stage == 2:
        return tagged
    if settings.cephadm.version or settings.cephadm.image or settings.is_existing:
        return settings.cephadm.version
    own = _will_have(settings, survey, survey.admin, "cephadm")
    # That image's tag floats, to the release's last version.
    return max(own, releases.RELEASES[own.release].version) if own and own.release in releases.RELEASES else own


def key_type(settings: Settings, survey: Survey) -> int:
    if survey.ceph:
        return survey.ceph["key_type"]
    if (admin := survey.inventory.get(survey.admin)) and (of_admin := admin.get("admin_key_type")):
        return of_admin
    expected = version(settings, survey)
    return releases.AES256K if expected and releases.has_aes256k(expected) else releases.AES


def of_admin(survey: Survey) -> Iterator[str]:
    """For a cluster that the admin host must be able to ask before anything is installed."""
    facts = survey.inventory[survey.admin]
    if facts.get("admin_key_type") == releases.AES256K and facts.get("reads_aes256k") is False:
        yield f"{survey.admin}: its `ceph` is too old to read the admin's key. Install the cluster's own ceph-common"


def problems(settings: Settings, survey: Survey) -> Iterator[str]:
    named, found = settings.cephadm.version, version(settings, survey)
    source = survey.ceph["source"] if survey.ceph else "image"
    any_release = MISMATCH_ALLOWED in settings.cephadm.bootstrap_arguments
    if survey.ceph and survey.ceph["unknown"]:
        yield f"cephra.ceph.config: Ceph {found} has no option {', '.join(survey.ceph['unknown'])}"
    if named and found and named.release != found.release and not settings.is_existing and not any_release:
        mend = "cephra upgrades no cluster" if source == "cluster" else "name an image of that release"
        yield f"cephra.cephadm.release: is {named.release}, but the {source} has Ceph {found}; {mend}"
        return
    faults = defaultdict(list)
    for host in survey.hosts("all"):
        for fault in _of_host(settings, survey, host, None if source == "cluster" or any_release else found):
            faults[fault].append(host)
    yield from (f"{some_of(hosts)}: {fault}" for fault, hosts in faults.items())


def _of_host(settings: Settings, survey: Survey, host: str, to_bootstrap: Version | None) -> Iterator[str]:
    facts, held = survey.inventory[host], roles.of(survey.members, host)
    mend = "Set cephra.cephadm.release" if not settings.cephadm.version else "See cephra.cephadm.repository"
    mend = "Upgrade it" if settings.is_existing and _version(facts, "ceph-common", "installed") else mend
    if repository(settings, held, facts) and facts["os_family"] == "Suse":
        yield f"Ceph builds no packages for SUSE. Set cephra.cephadm.repository to `{DISTRIBUTION}`"
    cephadm = _will_have(settings, survey, host, "cephadm")
    if host == survey.admin and to_bootstrap and cephadm and cephadm.release != to_bootstrap.release:
        yield f"cephadm {cephadm} will not bootstrap Ceph {to_bootstrap}. {mend}"
    cluster = version(settings, survey)
    joins = "cephadm" in packages(settings, held) and not survey.is_built(host)
    if joins and cluster and releases.lists_sysctls(cluster) and (fault := facts.get("sysctl_fault")):
        yield f"`sysctl -a` {fault}, which stops the cephadm of Ceph {cluster}. See docs/how-to/troubleshooting.md"
    if "ceph-common" in packages(settings, held) and key_type(settings, survey) == releases.AES256K:
        client = _will_have(settings, survey, host, "ceph-common")
        # A distribution may have taught an older version the new keys. Of the same release, that shows once installed.
        reads = facts.get("reads_aes256k")
        may_read = reads or (reads is None and client and cluster and client.release == cluster.release)
        if client and not releases.has_aes256k(client) and not may_read:
            yield f"ceph-common {client} cannot read the aes256k keys of Ceph {cluster}. {mend}"


def warnings(settings: Settings, survey: Survey, today: datetime.date) -> Iterator[str]:
    if not (found := version(settings, survey)):
        return
    if warning := releases.warning(found, today):
        by_default = not (settings.cephadm.version or settings.is_existing)
        yield f"{warning}." + (f" The site names no cephadm.release; try {releases.NEWEST.name}." if by_default else "")
    by_kernel = settings.uses("krbd") or (settings.uses("cephfs") and settings.cephfs.client == "kernel")
    if by_kernel and key_type(settings, survey) == releases.AES256K:
        kernels = {host: re.match(r"\d+", survey.inventory[host]["kernel"]) for host in survey.hosts("client")}
        if old := [host for host, major in kernels.items() if major and int(major[0]) < KERNEL_WITH_AES256K]:
            yield (
                f"The cluster has aes256k keys, which Linux reads from {KERNEL_WITH_AES256K}.0 on. Unless its "
                f"distribution has added that, {some_of(old)} can neither map nor mount."
            )
    others = defaultdict(list)
    for host in survey.hosts("client"):
        if (client := _will_have(settings, survey, host, "ceph-common")) and client.release != found.release:
            others[client].append(host)
    for client, hosts in others.items():
        yield f"The load on {some_of(hosts)} comes from the clients of Ceph {client}, and the cluster has {found}."
