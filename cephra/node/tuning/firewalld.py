"""Ports in firewalld, in the zone of an interface. cephadm opens only some, and only in the default zone."""

from __future__ import annotations

import shutil

from cephra.tools.command import run

TIMEOUT_S = 180


def is_running() -> bool:
    if not shutil.which("firewall-cmd"):
        return False
    return not run(["systemctl", "is-active", "--quiet", "firewalld"], check=False).status


def find_zone(interface: str) -> str:
    """Give the zone that an interface is in, which is the default one unless it has been assigned."""
    assigned = run(["firewall-cmd", f"--get-zone-of-interface={interface}"], check=False, timeout=TIMEOUT_S)
    if assigned.status == 0:
        return assigned.stdout.strip()
    return run(["firewall-cmd", "--get-default-zone"], timeout=TIMEOUT_S).stdout.strip()


def get(target: str) -> str | None:
    """Tell whether ports are `open` or `closed`. `target` is the zone and the ports, like `public:6800-7568`."""
    if not is_running():
        return None
    zone, _, ports = target.partition(":")
    query = ["firewall-cmd", f"--zone={zone}", f"--query-port={ports}/tcp"]
    return "closed" if run(query, check=False, timeout=TIMEOUT_S).status else "open"


def put(target: str, value: str) -> None:
    """Open or close ports, both for after a reload or a reboot, and now."""
    zone, _, ports = target.partition(":")
    verb = "add" if value == "open" else "remove"
    change = [f"--zone={zone}", f"--{verb}-port={ports}/tcp"]
    run(["firewall-cmd", "--permanent", *change], timeout=TIMEOUT_S)
    run(["firewall-cmd", *change], timeout=TIMEOUT_S)


def open_for(interface: str, ports: str, seconds: int) -> None:
    """Open ports for some seconds, after which firewalld closes them by itself."""
    if is_running():
        opening = [f"--zone={find_zone(interface)}", f"--add-port={ports}/tcp", f"--timeout={seconds}"]
        run(["firewall-cmd", *opening], check=False, timeout=TIMEOUT_S)
