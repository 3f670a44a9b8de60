"""What a cluster's parts can do at most: from a run's baselines and inventory, or from a paper."""

from __future__ import annotations

import ipaddress
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cephra.diagnosis import bonds
from cephra.diagnosis.curves import LARGE_BLOCK
from cephra.plan.survey import Network, Survey
from cephra.ra.sections.design import Host
from cephra.results import iterations
from cephra.results.folder import PaperHardware, Pool, Shown, StoredPlan, StoredSettings
from cephra.tools.results import DIRECTIONS, by_direction


@dataclass(frozen=True)
class Hardware:
    osd_hosts: Sequence[str]
    client_hosts: Sequence[str]
    drives: int
    links: Mapping[tuple[str, str], float]
    """Bytes a second each way, by host and network."""
    links_from: str
    drive: Mapping[tuple[str, str], float]
    """One drive's best, by direction and `iops` or `bytes_per_s`."""
    drive_from: str
    pools: Mapping[str, Pool]
    nominal: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """As `links`, by the speed that the interfaces state."""

    @property
    def colocated(self) -> bool:
        return bool(set(self.osd_hosts) & set(self.client_hosts))


def of_run(run: Shown, plan: StoredPlan, settings: StoredSettings, survey: Survey) -> Hardware:
    links, nominal = {}, {}
    paths = iterations.valid(run["network"])
    of_cluster = {"public": next(iter(survey.cluster["networks"]["public"]), None)} if survey.cluster else {}
    for name, network in (settings["networks"] if settings["networks"].get("public") else of_cluster).items():
        if not network:
            continue
        for host in survey.hosts("all"):
            own = {link["interface"]: link for link in survey.links(host, _network(network))}
            stated = sum(link["bits_per_s"] or 0 for link in own.values())
            # A path is as slow as its slower end, so a host's best one tells of the host.
            rates = [
                p["bits_per_s"] or 0 for p in paths if p["workload"] == name and host in (p["source"], p["target"])
            ]
            bits_per_s = sum(bonds.capacity(link, max(rates)) for link in own.values()) if rates else stated
            if bits_per_s:
                links[host, name] = bits_per_s / 8
            if stated:
                nominal[host, name] = stated / 8
    tests: dict[tuple[str, str, str, int, int, int], list[float]] = {}
    for result in (each for each in run["drives"] if each["valid"] and not (each.get("alone") or each.get("sync"))):
        (way, flow), key = next(iter(by_direction(result).items())), figure_for(result["block_size"])
        test = way, key, result["workload"], result["block_size"], result["jobs"], result["queue_depth"]
        tests.setdefault(test, []).append(flow[key])
    drive: dict[tuple[str, str], float] = {}
    for kind, rates in tests.items():
        drive[kind[:2]] = max(drive.get(kind[:2], 0), statistics.fmean(rates))
    source = "the baseline" if paths else "the links' speed"
    hosts = survey.osd_hosts(), survey.hosts("client")
    return Hardware(*hosts, plan["drives"], links, source, drive, "the baseline", plan["pools"], nominal)


def _network(text: str) -> Network | None:
    """An existing cluster's option can hold anything."""
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def of_paper(hardware: PaperHardware, pools: Mapping[str, Pool]) -> Hardware:
    osds = [f"OSD host {number + 1}" for number in range(hardware["osd_hosts"])]
    clients = (
        osds if hardware["colocated"] else [f"load host {number + 1}" for number in range(hardware["client_hosts"])]
    )
    ports = Host.model_validate({"link": hardware["link"], "links": hardware.get("links", {})}).ports()
    ends = {"client": ("public", clients), "public": ("public", osds), "cluster": ("cluster", osds)}
    links = {
        (host, network): math.prod(ports[name]) / 8
        for name, (network, hosts) in ends.items()
        if name in ports
        for host in hosts
    }
    sheet = hardware.get("data_sheet", {})
    drive: dict[tuple[str, str], float] = {
        (way, key): rate for way in DIRECTIONS for key in ("iops", "bytes_per_s") if (rate := sheet.get(f"{way}_{key}"))
    }
    return Hardware(
        osds,
        clients,
        len(osds) * hardware["drives_per_host"],
        links,
        "the links' speed",
        drive,
        "the data sheet",
        pools,
    )


def figure_for(block_size: int) -> Literal["iops", "bytes_per_s"]:
    """What limits a drive at this size."""
    return "iops" if block_size < LARGE_BLOCK else "bytes_per_s"
