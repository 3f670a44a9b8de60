"""What lies below a host's operating system: its BIOS, microcode, boot options, and the firmware of its NICs."""

from __future__ import annotations

import array
import fcntl
import os
import platform
import socket
import struct
from collections.abc import Iterable
from pathlib import Path

from cephra.node.inventory import nics
from cephra.node.inventory.types import Firmware, NicFirmware
from cephra.tools.sysfs import read

BOOT_OPTIONS = """
    amd_iommu amd_pstate cpufreq.default_governor cpuidle.off default_hugepagesz hugepages idle init_on_alloc
    intel_idle.max_cstate intel_iommu intel_pstate iommu iommu.passthrough iommu.strict irqaffinity isolcpus maxcpus mem
    mitigations nohz_full nopti nosmt numa numa_balancing nvme.poll_queues nvme_core.default_ps_max_latency_us
    nvme_core.multipath pcie_aspm preempt processor.max_cstate pti retbleed spec_rstack_overflow spectre_v2
    transparent_hugepage
"""
"""The kernel's parameters that bear on speed. No others are recorded, since they may hold addresses and passwords."""
SIOCETHTOOL = 0x8946
ETHTOOL_GDRVINFO = 3
DRIVER_INFO = struct.Struct("I32s32s32s96x")
"""Linux's `struct ethtool_drvinfo`: the command, the driver, its version, the firmware, and what is not needed here."""
INTERFACE_REQUEST = struct.Struct("16sP16x")
"""Linux's `struct ifreq`: an interface's name, and the address of the command."""


def describe(interfaces: Iterable[str], root: Path = Path("/")) -> Firmware:
    """Describe this host's firmware, and that of the NICs which carry these interfaces."""
    carriers = set()
    for name in interfaces:
        interface = root / "sys/class/net" / name
        carriers.update([interface, *nics.list_ports(interface)])
    cards = [read_nic(carrier.name) for carrier in sorted(carriers) if (carrier / "device").exists()]
    return {
        "bios": read(root / "sys/class/dmi/id/bios_version"),
        "microcode": find_microcode(read(root / "proc/cpuinfo")),
        "boot_options": select_boot_options(read(root / "proc/cmdline")),
        "nics": [card for card in cards if card],
    }


def find_microcode(cpuinfo: str) -> str:
    """Find the revision of the first processor's microcode. It is empty where the kernel tells none, as on Arm."""
    for line in cpuinfo.splitlines():
        name, _, value = line.partition(":")
        if name.strip() == "microcode":
            return value.strip()
    return ""


def select_boot_options(command_line: str) -> str:
    """Keep those words of the kernel's command line that bear on speed. The kernel takes a hyphen for an underscore."""
    wanted = BOOT_OPTIONS.split()
    words = command_line.partition(" -- ")[0].split()
    return " ".join(word for word in words if word.partition("=")[0].replace("-", "_") in wanted)


def read_nic(name: str) -> NicFirmware | None:
    """Ask a NIC's driver what `ethtool -i` prints, which sysfs does not offer. None if it does not answer."""
    info = array.array("B", DRIVER_INFO.pack(ETHTOOL_GDRVINFO, b"", b"", b""))
    address, _ = info.buffer_info()
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as unconnected:
            fcntl.ioctl(unconnected, SIOCETHTOOL, INTERFACE_REQUEST.pack(os.fsencode(name), address))
    except OSError:
        return None
    _, *fields = DRIVER_INFO.unpack(info.tobytes())
    driver, version, firmware = (field.partition(b"\0")[0].decode(errors="replace").strip() for field in fields)
    # A driver that comes with the kernel gives the kernel's version, or as much of it as fits.
    if not platform.release().startswith(version):
        driver = f"{driver} {version}"
    return {"interface": name, "driver": driver, "firmware": firmware}
