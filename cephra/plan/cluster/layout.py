"""Lays OSDs out on drives: how each drive is divided, and which of its volumes make an OSD."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from cephra.errors import CephraError
from cephra.node.ceph import releases
from cephra.node.disks import geometry
from cephra.node.inventory.types import Drive, Volume
from cephra.plan.cluster.options import MEMORY_SHARE, SMALLEST_MEMORY_TARGET
from cephra.plan.deviation import Deviation
from cephra.plan.shape import Shape, usable_size
from cephra.plan.survey import Survey
from cephra.ra.schema import Layout
from cephra.units import size_text

SMALLEST_OSD = 5 * 2**30
"""cephadm passes over smaller devices without a word, also those meant for a DB. Not so logical volumes."""
SLACK = 64 * 2**20
"""For a partition table or LVM's own data, and for rounding."""


@dataclass(frozen=True)
class Slot:
    """The place of one OSD."""

    data: Volume
    db: Volume | None


def fitted(
    wanted: Layout,
    shape: Shape,
    survey: Survey | None,
    deviations: list[Deviation],
    ceph: releases.Version | None = None,
) -> Layout:
    method, per_drive = wanted.method, wanted.osds_per_drive
    lacking = [host for host in survey.hosts("osd") if not survey.inventory[host]["device_mapper"]] if survey else []
    if lacking and method != "raw":
        deviations.append(Deviation("layout.method", method, "raw", f"no device-mapper on {', '.join(lacking)}"))
        method = "raw"
    if (
        method == "raw"
        and wanted.db_percent
        and ceph
        and not releases.starts_raw_osds_with_a_db(ceph)
        and not _has_raw_dbs(survey)
    ):
        reason = f"Ceph {ceph.release} starts no raw OSD that has a separate DB"
        if lacking:
            deviations.append(Deviation("layout.db_percent", f"{wanted.db_percent:g}", "not set", reason))
            wanted = wanted.model_copy(update={"db_percent": None})
        else:
            deviations.append(Deviation("layout.method", method, "lvm", reason))
            method = "lvm"
    if wanted.encrypted and method == "raw":
        why = f"{', '.join(lacking)} has no device-mapper" if lacking else "it does not go with layout.method raw"
        raise CephraError(f"cephra.layout.encrypted: {why}")
    if wanted.drives_per_host and min(shape.drives) < wanted.drives_per_host:
        asked, reason = str(wanted.drives_per_host), "the site selects no more on some host"
        deviations.append(Deviation("layout.drives_per_host", asked, str(min(shape.drives)), reason))
    limits = {}
    if shape.smallest_drive:
        data = (shape.smallest_drive - SLACK) * (1 - (wanted.db_percent or 0) / 100)
        limits[f"an OSD needs {size_text(SMALLEST_OSD)} of a drive"] = int(data // SMALLEST_OSD)
    if shape.memory_per_drive:
        memory = shape.memory_per_drive * MEMORY_SHARE
        limits[f"an OSD needs {size_text(SMALLEST_MEMORY_TARGET)} of memory"] = int(memory // SMALLEST_MEMORY_TARGET)
    for reason, most in limits.items():
        if per_drive > max(most, 1):
            deviations.append(Deviation("layout.osds_per_drive", str(per_drive), str(max(most, 1)), reason))
            per_drive = max(most, 1)
    layout = wanted.model_copy(update={"method": method, "osds_per_drive": per_drive})
    deviations += _stand_ins(layout, survey) if survey else ()
    return layout


def _has_raw_dbs(survey: Survey | None) -> bool:
    """As a cluster has that was built on an earlier release."""
    drives = survey.all_drives() if survey else []
    return any(drive["osd_of"] and v["role"] == "db" and not v["lvm"] for drive in drives for v in drive["volumes"])


def _stand_ins(layout: Layout, survey: Survey) -> Iterator[Deviation]:
    hosts = defaultdict(list)
    for host in survey.hosts("osd"):
        drives = survey.drives(host)
        for drive in drives if layout.method == "namespaces" and volume_count(layout) > 1 else ():
            if division(layout, drive, survey.fsid) == "volumes":
                reason = _against_namespaces(layout, drive) or "drives were divided so"
                hosts["layout.method", "namespaces", "logical volumes", reason].append(host)
        if layout.symmetric and any(drive["numa_node"] is None for drive in drives):
            hosts["layout.symmetric", "true", "ports only", "drives belong to no NUMA node"].append(host)
    for (key, paper, actual, reason), names in hosts.items():
        yield Deviation(key, paper, actual, f"{reason} on {', '.join(dict.fromkeys(names))}")


def volume_count(layout: Layout) -> int:
    return geometry.volume_count(layout.osds_per_drive, layout.db_percent)


def division(layout: Layout, drive: Drive, fsid: str) -> str:
    """`whole`, `partitions`, `volumes` (LVM's) or `namespaces`."""
    count = volume_count(layout)
    if count == 1:
        # Ceph 20 formats an NVMe namespace that it gets whole. That undoes preconditioning, and can erase its siblings.
        made_whole = drive["osd_of"] == fsid and drive["division"] in ("whole", "namespaces")
        if made_whole or not drive.get("controller"):
            return "whole"
        return "partitions" if layout.method == "raw" else "volumes"
    if layout.method == "raw":
        return "partitions"
    if layout.method == "lvm" or (drive["osd_of"] == fsid and drive["division"] == "volumes"):
        return "volumes"
    return "volumes" if _against_namespaces(layout, drive) else "namespaces"


def _against_namespaces(layout: Layout, drive: Drive) -> str | None:
    if len(drive["devices"]) == volume_count(layout):
        smallest: float = min(volume["size"] for volume in drive["volumes"])
    elif drive["max_namespaces"] >= volume_count(layout):
        smallest = usable_size(drive, "namespaces") / layout.osds_per_drive * (layout.db_percent or 100) / 100
    else:
        return "drives cannot manage namespaces"
    return f"cephadm takes no namespace under {size_text(SMALLEST_OSD)}" if smallest < SMALLEST_OSD else None


def slots(layout: Layout, drive: Drive, fsid: str) -> list[Slot] | None:
    """The drive's places for OSDs, or None while it is not divided as planned. The smaller volumes are the DBs."""
    wanted, volumes = division(layout, drive, fsid), drive["volumes"]
    if wanted == "whole":
        return [Slot(volume, None) for volume in volumes if volume["path"] == drive["path"]] or None
    if drive["division"] != wanted or len(volumes) != volume_count(layout):
        return None
    by_size = sorted(volumes, key=lambda volume: -volume["size"])
    data, dbs = by_size[: layout.osds_per_drive], by_size[layout.osds_per_drive :]
    return [Slot(volume, dbs[index] if dbs else None) for index, volume in enumerate(data)]


def conflicts(layout: Layout, survey: Survey) -> Iterator[str]:
    """This cluster's drives that cannot take the layout as they are."""
    for host in survey.hosts("osd"):
        for drive in survey.drives(host):
            if drive["osd_of"] != survey.fsid:
                continue
            places = slots(layout, drive, survey.fsid)
            if places is None or not _holds_only(drive, places, layout):
                yield (
                    f"{host}: {drive['path']} is laid out otherwise than cephra.layout asks, and changing that would "
                    "destroy its OSDs. Keep the layout, or run orch.teardown first"
                )
                continue
            for volume in filter(None, (volume for slot in places for volume in (slot.data, slot.db))):
                if volume["contents"]:
                    yield f"{host}: {volume['path']} is meant for an OSD but holds {', '.join(volume['contents'])}"


def _holds_only(drive: Drive, places: list[Slot], layout: Layout) -> bool:
    roles = {slot.data["path"]: "data" for slot in places} | {slot.db["path"]: "db" for slot in places if slot.db}
    used = [volume for volume in drive["volumes"] if volume["role"]]
    made = layout.method != "raw", layout.encrypted
    return all(roles.get(v["path"]) == v["role"] and (v["lvm"], v.get("encrypted", False)) == made for v in used)
