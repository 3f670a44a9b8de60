"""The versions of Ceph, of the kernels and of the firmware."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from cephra.audit.check import DOCS, Outcome, Seen, Unseen, check
from cephra.audit.cluster import Cluster
from cephra.diagnosis.rule import PRACTICE
from cephra.english import counted, some_of
from cephra.node.ceph import releases
from cephra.node.inventory.host import strip_domain

RELEASE_NUMBERS = {
    **{"luminous": 12, "mimic": 13, "nautilus": 14, "octopus": 15},
    **{release.name: number for number, release in releases.RELEASES.items()},
}
STABLE = 2
VERSION = re.compile(r"\d+\.\d+\.\d+[^\s(]*")
"""With a vendor's build number."""
RELEASE_DOCS = f"{DOCS}releases/"


@check(
    "mixed_versions",
    "The daemons run different versions of Ceph",
    "Finish the upgrade, and restart what still runs the old version. `ceph versions` lists them.",
    f"{DOCS}cephadm/upgrade/",
)
def look_for_mixed_versions(cluster: Cluster) -> Iterator[Outcome]:
    daemons_by_version: dict[str, list[str]] = {}
    for kind, counts in cluster.require(cluster.versions).items():
        for text, count in counts.items():
            version = VERSION.search(text)
            if version:
                daemons_by_version.setdefault(version[0], []).append(f"{count:,} {kind}")
    if not daemons_by_version:
        yield Unseen("no daemon tells a version")
    if len(daemons_by_version) > 1:
        has_two_releases = len({version.release for version in cluster.known_versions}) > 1
        listed = [f"{version} ({', '.join(daemons)})" for version, daemons in sorted(daemons_by_version.items())]
        yield Seen("warning" if has_two_releases else "advice", some_of(listed))


@check(
    "unfinished_upgrade",
    "An upgrade lacks its last step",
    "Once every OSD runs the new release, run `ceph osd require-osd-release NAME`.",
    RELEASE_DOCS,
)
def look_at_required_release(cluster: Cluster) -> Iterator[Outcome]:
    required = cluster.require(cluster.osd_state)["require_osd_release"]
    oldest = cluster.require(min(cluster.known_versions, default=None))
    if required not in RELEASE_NUMBERS:
        yield Unseen("cephra does not know the release that the OSD map requires")
    elif RELEASE_NUMBERS[required] < oldest.release:
        evidence = f"require_osd_release is {required} ({RELEASE_NUMBERS[required]})"
        yield Seen("warning", f"{evidence}, and no daemon is older than Ceph {oldest.release}")


@check(
    "release",
    "This release of Ceph gets no fixes from the Ceph project",
    "Plan an upgrade to a stable release that is maintained, unless a vendor supports this one.",
    RELEASE_DOCS,
)
def look_at_release(cluster: Cluster) -> Iterator[Outcome]:
    newest = cluster.require(max(cluster.known_versions, default=None))
    if newest.stage != STABLE:
        yield Seen("warning", f"Ceph {newest} is a development version or a release candidate")
    elif newest.release > max(releases.RELEASES):
        yield Unseen(f"Ceph {newest} is newer than cephra knows")
    elif releases.is_past_end_of_life(newest, cluster.today):
        yield Seen("advice", f"Ceph {newest} is past its end of life")


@check(
    "mixed_kernels",
    "The OSD hosts run different kernels",
    "Bring them to one kernel, so that they behave alike.",
    PRACTICE,
)
def look_for_mixed_kernels(cluster: Cluster) -> Iterator[Outcome]:
    hosts_by_kernel: dict[str, list[str]] = {}
    for host in cluster.require(cluster.maps)["hosts"]:
        if host["kernel"]:
            hosts_by_kernel.setdefault(host["kernel"], []).append(host["name"])
    if not hosts_by_kernel:
        yield Unseen("no host tells its kernel")
    yield from _describe_mixture("", "host", hosts_by_kernel)


@check(
    "mixed_firmware",
    "Parts of one model run different firmware",
    "Bring them to the version that their maker advises.",
    PRACTICE,
)
def look_for_mixed_firmware(cluster: Cluster) -> Iterator[Outcome]:
    """Compare the firmware of each model of drive, and the microcode of each model of processor."""
    inventories = cluster.require(cluster.inventories)
    drives: dict[str, dict[str, list[str]]] = {}
    processors: dict[str, dict[str, list[str]]] = {}
    for host, inventory in inventories.items():
        for drive in inventory["drives"]:
            if drive["model"] and drive["firmware"]:
                drives.setdefault(drive["model"], {}).setdefault(drive["firmware"], []).append(host)
        microcode = inventory["firmware"]["microcode"] if "firmware" in inventory else ""
        if microcode:
            processors.setdefault(inventory["cpu"], {}).setdefault(microcode, []).append(host)

    for model, hosts_by_firmware in drives.items():
        yield from _describe_mixture(f"{model}: ", "drive", hosts_by_firmware)
    for model, hosts_by_microcode in processors.items():
        yield from _describe_mixture(f"the microcode of {model}: ", "host", hosts_by_microcode)
    if not drives:
        yield Unseen("no drive tells its firmware")
    elif cluster.maps:
        seen_hosts = {strip_domain(inventory["hostname"]) for inventory in inventories.values() if inventory["drives"]}
        unseen = [host["name"] for host in cluster.maps["hosts"] if strip_domain(host["name"]) not in seen_hosts]
        if unseen:
            yield Unseen(f"no minion saw the drives of {some_of(unseen)}")


def _describe_mixture(subject: str, noun: str, hosts_by_version: Mapping[str, list[str]]) -> Iterator[Seen]:
    """List the versions, the commonest first, if there are several. The hosts to look at are those of the others."""
    ranked = sorted(hosts_by_version, key=lambda version: -len(hosts_by_version[version]))
    if len(ranked) > 1:
        listed = [f"{version} on {counted(len(hosts_by_version[version]), noun)}" for version in ranked]
        odd_hosts = dict.fromkeys(host for version in ranked[1:] for host in hosts_by_version[version])
        yield Seen("advice", subject + some_of(listed, 3), list(odd_hosts))
