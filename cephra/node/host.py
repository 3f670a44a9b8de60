"""Facts about the machine itself: system, processors, memory, addresses."""

from __future__ import annotations

import json
import os
import platform
import shutil
import socket
from pathlib import Path
from typing import Any

from cephra.tools.command import run

VERSIONED_PROGRAMS = ("ceph", "fio", "iperf3", "podman")


def read(path: Path) -> str:
    """The text of a file in /sys or /proc, or nothing where the kernel does not offer it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def memory() -> dict[str, int]:
    rows = (line.split() for line in read(Path("/proc/meminfo")).splitlines())
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1] == "kB"}


def describe() -> dict[str, Any]:
    models = [line for line in read(Path("/proc/cpuinfo")).splitlines() if line.startswith("model name")]
    return {
        "hostname": socket.gethostname(),
        "kernel": platform.release(),
        "cpu": models[0].partition(":")[2].strip() if models else platform.machine(),
        "threads": os.cpu_count(),
        "memory": memory()["MemTotal"],
        "systemd": Path("/run/systemd/system").is_dir(),
        "addresses": addresses(),
    }


def addresses() -> list[dict[str, Any]]:
    found = []
    for link in json.loads(run(["ip", "-json", "address", "show", "up"]).stdout):
        speed = read(Path("/sys/class/net", link.get("ifname", ""), "speed"))
        found += [
            {
                "interface": link["ifname"],
                "address": address["local"],
                "mtu": link.get("mtu"),
                "bits_per_s": int(speed) * 10**6 if speed.isdigit() else None,
            }
            for address in link.get("addr_info", [])
            if "local" in address and address.get("scope") != "link"
        ]
    return found


def versions() -> dict[str, str]:
    """The first line that each installed tool prints about itself."""
    return {
        name: run([name, "--version"], check=False).stdout.partition("\n")[0].strip()
        for name in VERSIONED_PROGRAMS
        if shutil.which(name)
    }
