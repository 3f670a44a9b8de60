"""A switch in a network namespace of its own and one namespace per node. The host is not connected."""

from __future__ import annotations

from pathlib import Path

from cephra.lab import mounts
from cephra.lab.layout import NAMESPACES, NODES
from cephra.tools.command import run

SWITCH = NAMESPACES / "switch"
COMPLETE = NAMESPACES / "complete"


def is_up() -> bool:
    return COMPLETE.exists() and len(mounts.below(NAMESPACES)) == len(NODES) + 1


def create() -> None:
    remove()
    NAMESPACES.mkdir(parents=True, exist_ok=True)
    _namespace(SWITCH)
    _ip(SWITCH, "link", "add", "switch", "up", "type", "bridge")
    for node in NODES:
        _namespace(node.namespace)
        peer = ("peer", "name", "eth0", "netns", str(node.namespace))
        _ip(SWITCH, "link", "add", node.name, "type", "veth", *peer)
        _ip(SWITCH, "link", "set", node.name, "mtu", "9000", "master", "switch", "up")
        _ip(node.namespace, "address", "add", node.address, "dev", "eth0")
        _ip(node.namespace, "link", "set", "eth0", "up")
        _ip(node.namespace, "link", "set", "lo", "up")
    COMPLETE.touch()


def remove() -> None:
    COMPLETE.unlink(missing_ok=True)
    mounts.unmount_below(NAMESPACES)


def _namespace(path: Path) -> None:
    path.touch()
    run(["unshare", f"--net={path}", "true"])


def _ip(namespace: Path, *arguments: str) -> None:
    run(["nsenter", f"--net={namespace}", "ip", *arguments])
