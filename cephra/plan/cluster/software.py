"""Which Ceph the hosts get, from where, and whether their versions go together."""

from __future__ import annotations

import datetime
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from cephra.english import some_of
from cephra.node.ceph import releases
from cephra.node.ceph.releases import Version
from cephra.node.inventory.types import Inventory
from cephra.node.pillar import Repository
from cephra.plan import roles
from cephra.plan.cluster import package_sources
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.sections.site import DISTRIBUTION

MISMATCH_ALLOWED = "--allow-mismatched-release"
KERNEL_WITH_AES256K = 7
ANOTHER_SYSTEM = f"Ceph {releases.NEWEST.name} has packages for {package_sources.SYSTEMS_OF_NEWEST_IN_WORDS}"


class Fault(NamedTuple):
    """Why a host cannot get packages that work."""

    text: str
    last_resort: str = ANOTHER_SYSTEM
    """The advice if no other settings would mend it."""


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
    wanted = _version_to_fetch(settings, held, facts)
    if not wanted or not facts:
        return None
    return package_sources.repository(settings.cephadm.repository or releases.PACKAGES, wanted, facts)


def _version_to_fetch(settings: Settings, held: Sequence[str], facts: Inventory | None) -> Version | None:
    """The version that this host gets from Ceph's repository: the site's, unless that was not built for its system."""
    wanted = settings.cephadm.version
    if not wanted or settings.cephadm.repository == DISTRIBUTION or not facts or "codename" not in facts:
        return None
    names = packages(settings, held)
    installed = [_version(facts, name, "installed") for name in names]
    # A load host of an existing cluster may run daemons from those packages, which an upgrade would take along.
    if all(each and (each >= wanted or settings.is_existing) for each in installed):
        return None
    if not package_sources.skips_system(wanted, facts):
        return wanted
    if all(_can_stand_in(name, _own_version(facts, name), wanted) for name in names):
        return None
    if all(_can_stand_in(name, package_sources.FOR_NOBLE, wanted) for name in names):
        return package_sources.FOR_NOBLE
    return wanted


def _own_version(facts: Inventory | None, package: str) -> Version | None:
    """What a host has, or would get from its own sources."""
    return _version(facts, package, "installed") or _version(facts, package, "offered")


def _can_stand_in(package: str, version: Version | None, wanted: Version) -> bool:
    """A later client works with an earlier cluster, but cephadm bootstraps only its own release."""
    if not version or version < wanted:
        return False
    if package == "cephadm":
        return version.release == wanted.release
    return releases.has_aes256k(version) or not releases.has_aes256k(wanted)


def _will_have(settings: Settings, survey: Survey, host: str, package: str) -> Version | None:
    """After orch.prepare."""
    facts = survey.inventory.get(host)
    if fetched := _version_to_fetch(settings, roles.of(survey.members, host), facts):
        return max(_version(facts, package, "installed") or fetched, fetched)
    return _own_version(facts, package)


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
        yield f"{survey.admin}: its `ceph` is too old to read the admin's key. {_how_to_upgrade_client(facts)}"


def _how_to_upgrade_client(facts: Inventory) -> str:
    newest = package_sources.newest_for(facts)
    if not newest:
        return f"Upgrade its ceph-common. {ANOTHER_SYSTEM}"
    source = package_sources.repository(releases.PACKAGES, newest, facts)["url"]
    if package_sources.lacks_openssl(newest, facts):
        return f"Upgrade the system to 9.7 or later, and then its ceph-common from {source}"
    return f"Upgrade its ceph-common from {source}"


def problems(settings: Settings, survey: Survey) -> Iterator[str]:
    found = version(settings, survey)
    if survey.ceph and survey.ceph["unknown"]:
        yield f"cephra.ceph.config: Ceph {found} has no option {', '.join(survey.ceph['unknown'])}"
    if mismatch := _release_mismatch(settings, survey):
        yield mismatch
        return
    hosts_by_problem = defaultdict(list)
    faults = list(_package_faults(settings, survey))
    advice = working_settings(settings, survey) if faults else None
    for host, fault in faults:
        hosts_by_problem[f"{fault.text}. {advice or fault.last_resort}"].append(host)
    for host in survey.hosts("all"):
        joins = "cephadm" in packages(settings, roles.of(survey.members, host)) and not survey.is_built(host)
        sysctl_fault = survey.inventory[host].get("sysctl_fault")
        if joins and sysctl_fault and found and releases.lists_sysctls(found):
            problem = f"`sysctl -a` {sysctl_fault}, which stops the cephadm of Ceph {found}"
            hosts_by_problem[f"{problem}. See docs/how-to/troubleshooting.md"].append(host)
    yield from (f"{some_of(hosts)}: {problem}" for problem, hosts in hosts_by_problem.items())


def _release_mismatch(settings: Settings, survey: Survey) -> str | None:
    named, found = settings.cephadm.version, version(settings, survey)
    if settings.is_existing or MISMATCH_ALLOWED in settings.cephadm.bootstrap_arguments:
        return None
    if not named or not found or named.release == found.release:
        return None
    source = survey.ceph["source"] if survey.ceph else "image"
    mend = "cephra upgrades no cluster" if source == "cluster" else "name an image of that release"
    return f"cephra.cephadm.release: is {named.release}, but the {source} has Ceph {found}; {mend}"


def _package_faults(settings: Settings, survey: Survey) -> Iterator[tuple[str, Fault]]:
    if fault := _unsupported_by_default(settings, survey):
        yield survey.admin, fault
    for host in survey.hosts("all"):
        if fault := cannot_install(settings, survey, host):
            yield host, fault
        else:
            yield from ((host, fault) for fault in _too_old(settings, survey, host))


def _unsupported_by_default(settings: Settings, survey: Survey) -> Fault | None:
    """A site that names neither release nor image gets the distribution's choice, which must be a supported one."""
    cephadm = settings.cephadm
    has_cluster = settings.is_existing or survey.is_built(survey.admin) or _is_bootstrapped(survey)
    if cephadm.release or cephadm.image or has_cluster:
        return None
    found = version(settings, survey)
    if not found or found.release in releases.SUPPORTED:
        return None
    return Fault(
        f"the site names no release, and this host's cephadm would build Ceph {found}, which cephra does not support",
        f"To build it all the same, name it in cephra.cephadm.release. {ANOTHER_SYSTEM}",
    )


def _is_bootstrapped(survey: Survey) -> bool:
    return survey.ceph is not None and survey.ceph["source"] == "cluster"


def cannot_install(settings: Settings, survey: Survey, host: str) -> Fault | None:
    """Why the host is known not to get its packages at all."""
    facts, held = survey.inventory[host], roles.of(survey.members, host)
    names = packages(settings, held)
    fetched = _version_to_fetch(settings, held, facts)
    if not fetched:
        # dnf looks at its sources when it is asked. apt goes by its last look, and a new host may have had none.
        absent = [name for name in names if facts.get("packages", {}).get(name) == {"offered": ""}]
        if absent and facts["os_family"] == "RedHat":
            return Fault(f"the sources of {facts['os']} have no {' and no '.join(absent)}")
        return None
    if facts["os_family"] == "Suse":
        return Fault("Ceph builds no packages for SUSE", f"Set cephra.cephadm.repository to `{DISTRIBUTION}`")
    if package_sources.skips_system(fetched, facts):
        return Fault(f"there are no packages of Ceph {fetched} for {facts['os']}")
    if "ceph-common" in names and package_sources.lacks_openssl(fetched, facts):
        return Fault(
            f"ceph-common {fetched} needs OpenSSL 3.4, which {facts['os']} lacks",
            "Upgrade the whole system to 9.7 or later with `dnf upgrade`. Only the admin host and load hosts need that",
        )
    return None


def _too_old(settings: Settings, survey: Survey, host: str) -> Iterator[Fault]:
    facts, cluster = survey.inventory[host], version(settings, survey)
    will_bootstrap = host == survey.admin and not _is_bootstrapped(survey)
    if will_bootstrap and MISMATCH_ALLOWED not in settings.cephadm.bootstrap_arguments:
        cephadm = _will_have(settings, survey, host, "cephadm")
        if cephadm and cluster and cephadm.release != cluster.release:
            yield Fault(f"cephadm {cephadm} will not bootstrap Ceph {cluster}", f"Install the cephadm of {cluster}")
    is_client = "ceph-common" in packages(settings, roles.of(survey.members, host))
    if is_client and key_type(settings, survey) == releases.AES256K:
        client = _will_have(settings, survey, host, "ceph-common")
        # A distribution may have taught an older version the new keys, which shows once that is installed.
        if client and not releases.has_aes256k(client) and not facts.get("reads_aes256k"):
            text = f"ceph-common {client} cannot read the aes256k keys of Ceph {cluster}"
            yield Fault(text, _how_to_upgrade_client(facts))


def working_settings(settings: Settings, survey: Survey, can_fetch: bool = True) -> str | None:
    """Advise the fewest changes to `cephra.cephadm` with which every host is known to get packages that work.

    Unless the hosts `can_fetch` from Ceph's repository, only their own sources count.
    """
    current = {key: getattr(settings.cephadm, key) for key in ("release", "repository", "image")}
    own_versions = (_own_version(facts, "ceph-common") for facts in survey.inventory.values())
    own_releases = sorted({each.release for each in own_versions if each} & releases.RELEASES.keys(), reverse=True)
    choices = itertools.product(
        [current["release"], releases.NEWEST.name, *(releases.RELEASES[number].name for number in own_releases)],
        [current["repository"], None, DISTRIBUTION] if can_fetch else [DISTRIBUTION],
        [current["image"], None],
    )
    candidates = [
        {key: value for key, value in zip(current, choice, strict=True) if value != current[key]} for choice in choices
    ]
    # The distribution's release is often an old one, so a move to its packages comes last.
    candidates.sort(key=lambda changes: (changes.get("repository") == DISTRIBUTION, len(changes)))
    for changes in filter(None, candidates):
        if _would_work(settings, survey, changes):
            steps = [
                f"set cephra.cephadm.{key} to `{value}`" if value else f"remove cephra.cephadm.{key}"
                for key, value in changes.items()
            ]
            advice = ", and ".join(steps)
            return advice[0].upper() + advice[1:]
    return None


def _would_work(settings: Settings, survey: Survey, changes: dict[str, str | None]) -> bool:
    changed = settings.model_copy(update={"cephadm": settings.cephadm.model_copy(update=changes)})
    if survey.ceph and survey.ceph["source"] == "image" and changed.cephadm.image_name != settings.cephadm.image_name:
        survey = replace(survey, ceph=None)
    if _release_mismatch(changed, survey) or any(_package_faults(changed, survey)):
        return False
    for host in survey.hosts("all"):
        facts, held = survey.inventory[host], roles.of(survey.members, host)
        if fetched := _version_to_fetch(changed, held, facts):
            is_known = fetched == package_sources.newest_for(facts)
        else:
            is_known = all(_own_version(facts, name) for name in packages(changed, held))
        if not is_known:
            return False
    return True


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
