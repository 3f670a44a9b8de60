"""Ports in firewalld, in the zone of an interface. cephadm opens only some, and only in the default zone."""

from __future__ import annotations

import shutil

from cephra.tools.command import run

TIMEOUT_S = 180


def is_running() -> bool:
    if not shutil.which("firewall-cmd"):
        return False
    return not run(["systemctl", "is-active", "--quiet", "firewalld"], check=False).status


def zone_of(interface: str) -> str:
    found = run(["firewall-cmd", f"--get-zone-of-interface={interface}"], check=False, timeout=TIMEOUT_S)
    return (run(["firewall-cmd", "--get-default-zone"], timeout=TIMEOUT_S) if found.status else found).stdout.strip()


def get(target: str) -> str | None:
    """`target` is like `public:6800-7568`."""
    if not is_running():
        return None
    zone, _, ports = target.partition(":")
    query = ["firewall-cmd", f"--zone={zone}", f"--query-port={ports}/tcp"]
    return "closed" if run(query, check=False, timeout=TIMEOUT_S).status else "open"


def put(target: str, value: str) -> None:
    """Now, and for after a reload or a reboot."""
    zone, _, ports = target.partition(":")
    change = [f"--zone={zone}", f"--{'add' if value == 'open' else 'remove'}-port={ports}/tcp"]
    for when in (["--permanent"], []):
        run(["firewall-cmd", *when, *change], timeout=TIMEOUT_S)


def open_for(interface: str, ports: str, seconds: int) -> None:
    if is_running():
        opening = [f"--zone={zone_of(interface)}", f"--add-port={ports}/tcp", f"--timeout={seconds}"]
        run(["firewall-cmd", *opening], check=False, timeout=TIMEOUT_S)
