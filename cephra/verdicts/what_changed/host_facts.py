"""The facts that a run has of its hosts: kernel, firmware, drives, links, tuning and tools."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.diagnosis.analysis import Analysis
from cephra.node.inventory.types import Inventory
from cephra.plan.survey import Survey
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.topics import Facts, Holders, add_fact

HOST_NAMES = {
    "kernel": "kernel",
    "os": "operating system",
    "cpu": "CPU",
    "threads": "CPU threads",
    "numa_nodes": "NUMA nodes",
    "iommu": "IOMMU",
    "c_states": "deep C-states",
    "mitigations": "CPU mitigations",
}
"""By its key in the inventory."""
DRIVE_NAMES = {"model": "drive model", "firmware": "drive firmware", "pcie": "PCIe link of the drive"}
TOOL_NAMES = {"ceph": "Ceph's packages", "fio": "fio", "podman": "podman"}
MEMORY = "memory in GiB"


def read_facts(analysis: Analysis, governors: Mapping[str, str]) -> Facts:
    """Read what the check found on the hosts. `governors` has each host's CPU governor under load."""
    survey = analysis.survey
    hosts: Holders = {}
    drives: Holders = {}
    links: Holders = {}
    tuning: Holders = {}
    firmware: Holders = {}
    for host, inventory in survey.inventory.items():
        _read_host(hosts, host, inventory)
        add_fact(hosts, host, "roles", ", ".join(role for role, names in survey.members.items() if host in names))
        _read_drives(drives, host, inventory)
        _read_links(links, host, inventory)
        for name, tunable in inventory.get("tuning", {}).items():
            add_fact(tuning, host, name, tunable["value"])
        add_fact(tuning, host, "CPU governor", governors.get(host))
        _read_firmware(firmware, host, inventory)
    _read_hosts_without_minion(survey, hosts, firmware)

    facts = {topics.HOST: hosts, topics.DRIVE: drives, topics.LINK: links, topics.TUNING: tuning}
    if any(firmware.values()):
        facts[topics.FIRMWARE] = firmware
    if analysis.run.head.versions:
        facts[topics.TOOL] = {host: _name_tools(versions) for host, versions in analysis.run.head.versions.items()}
    return facts


def _read_host(hosts: Holders, host: str, inventory: Inventory) -> None:
    for key, name in HOST_NAMES.items():
        value = inventory.get(key)
        if isinstance(value, bool):
            value = "on" if value else "off"
        add_fact(hosts, host, name, value)
    add_fact(hosts, host, MEMORY, round(inventory["memory"] / 2**30))


def _read_drives(drives: Holders, host: str, inventory: Inventory) -> None:
    """Read a host's drives. They go by their serial numbers, since a reboot may swap their paths."""
    for drive in inventory["drives"]:
        holder = f"{host} {drive['id']}"
        add_fact(drives, holder, "drive size in GB", round(drive["size"] / 1e9))
        for key, name in DRIVE_NAMES.items():
            add_fact(drives, holder, name, drive.get(key))


def _read_links(links: Holders, host: str, inventory: Inventory) -> None:
    for link in inventory["addresses"]:
        holder = f"{host} {link['interface']}"
        add_fact(links, holder, "MTU", link.get("mtu"))
        speed = link.get("bits_per_s")
        if speed:
            add_fact(links, holder, "link speed", f"{speed / 1e9:g} Gb/s")


def _read_firmware(firmware: Holders, host: str, inventory: Inventory) -> None:
    firmware[host] = None
    if "firmware" not in inventory:
        return
    found = inventory["firmware"]
    add_fact(firmware, host, "BIOS", found["bios"])
    add_fact(firmware, host, "microcode", found["microcode"])
    add_fact(firmware, host, "boot options", found["boot_options"] or "none")
    add_fact(firmware, host, "NIC driver", ", ".join(sorted({nic["driver"] for nic in found["nics"]})))
    add_fact(firmware, host, "NIC firmware", ", ".join(sorted({nic["firmware"] for nic in found["nics"]} - {""})))


def _read_hosts_without_minion(survey: Survey, hosts: Holders, firmware: Holders) -> None:
    """Add what the OSDs of an existing cluster tell of their hosts."""
    minions = survey.minions()
    for osd in survey.cluster["osds"] if survey.cluster else ():
        host = minions.get(osd["host"], osd["host"])
        if host not in survey.inventory:
            add_fact(hosts, host, HOST_NAMES["kernel"], osd.get("kernel"))
            add_fact(hosts, host, HOST_NAMES["cpu"], osd.get("cpu"))
            add_fact(hosts, host, MEMORY, round(osd.get("memory", 0) / 2**30))
            firmware[host] = None


def _name_tools(versions: Mapping[str, str]) -> dict[str, str]:
    """Give the version of each tool that takes part in a load, without the words around it."""
    return {name: _find_number(versions[key]) for key, name in TOOL_NAMES.items() if key in versions}


def _find_number(banner: str) -> str:
    numbers = [word for word in banner.removeprefix("fio-").split() if word[0].isdigit()]
    return numbers[0] if numbers else banner
