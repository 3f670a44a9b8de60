"""What a cluster's parts can do at most: from a run's baselines and inventory, or from a paper."""

from __future__ import annotations

import ipaddress
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cephra.plan.survey import Survey
from cephra.report.curves import LARGE_BLOCK
from cephra.tools.results import DIRECTIONS

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Rig:
    osd_hosts: Sequence[str]
    client_hosts: Sequence[str]
    drives: int
    links: Mapping[tuple[str, str], float]
    """Bytes a second each way, by host and network."""
    links_from: str
    drive: Mapping[tuple[str, str], float]
    """One drive's best, by direction and `iops` or `bytes_per_s`."""
    drive_from: str
    pools: Mapping[str, Row]

    @property
    def colocated(self) -> bool:
        return bool(set(self.osd_hosts) & set(self.client_hosts))


def of_run(run: Row, plan: Row, settings: Row, survey: Survey) -> Rig:
    links = {}
    paths = [path for path in run["network"] if path["valid"]]
    for name, network in settings["networks"].items():
        for host in survey.hosts("all") if network else ():
            own = {link["interface"]: link["bits_per_s"] for link in survey.links(host, ipaddress.ip_network(network))}
            # A path is as slow as its slower end, so a host's best one tells of the host.
            rates = [p["bits_per_s"] for p in paths if p["workload"] == name and host in (p["source"], p["target"])]
            if bits_per_s := max(rates) * len(own) if rates else sum(filter(None, own.values())):
                links[host, name] = bits_per_s / 8
    tests: dict[tuple[Any, ...], list[float]] = {}
    for result in (each for each in run["drives"] if each["valid"] and not each.get("alone")):
        way, key = "read" if result["read"] else "write", figure_for(result["block_size"])
        test = way, key, result["workload"], result["block_size"], result["jobs"], result["queue_depth"]
        tests.setdefault(test, []).append(result[way][key])
    drive: dict[tuple[str, str], float] = {}
    for (way, key, *_), rates in tests.items():
        drive[way, key] = max(drive.get((way, key), 0), statistics.fmean(rates))
    source = "the baseline" if paths else "the links' speed"
    return Rig(
        survey.osd_hosts(), survey.hosts("client"), plan["drives"], links, source, drive, "the baseline", plan["pools"]
    )


def of_paper(hardware: Row, pools: Mapping[str, Row]) -> Rig:
    """With one link a host, as an RA gives no more."""
    osds = [f"OSD host {number + 1}" for number in range(hardware["osd_hosts"])]
    clients = (
        osds if hardware["colocated"] else [f"load host {number + 1}" for number in range(hardware["client_hosts"])]
    )
    links = {(host, "public"): hardware["link"] / 8 for host in osds if hardware["link"]}
    sheet = hardware.get("data_sheet", {})
    drive = {
        (way, key): rate for way in DIRECTIONS for key in ("iops", "bytes_per_s") if (rate := sheet.get(f"{way}_{key}"))
    }
    return Rig(
        osds,
        clients,
        len(osds) * hardware["drives_per_host"],
        links,
        "one link's speed",
        drive,
        "the data sheet",
        pools,
    )


def figure_for(block_size: int) -> str:
    """What limits a drive at this size."""
    return "iops" if block_size < LARGE_BLOCK else "bytes_per_s"
