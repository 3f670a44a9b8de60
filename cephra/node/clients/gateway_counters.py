"""What cephra's gateways on this host have counted, from their admin sockets."""

from __future__ import annotations

import contextlib
import os
import socket
import uuid
from pathlib import Path

from cephra.node.ceph import json_output
from cephra.node.ceph.build.gateways import SERVICE

SOCKETS = Path("/var/run/ceph")


def read(fsid: str) -> dict[str, dict[str, float]]:
    """By daemon: its `requests` so far, and a `life` that is another after a restart."""
    found = {}
    for path in (SOCKETS / str(uuid.UUID(fsid))).glob(f"ceph-client.{SERVICE}.*.asok"):
        name = path.name.removeprefix("ceph-client.").rsplit(".", 3)[0]
        with contextlib.suppress(ConnectionError):  # a killed gateway leaves its socket
            found[name] = {"life": path.stat().st_mtime, "requests": _requests(path)}
    return found


def _requests(path: Path) -> float:
    # The path may be longer than a socket's address.
    handle = os.open(path, os.O_PATH)
    try:
        with socket.socket(socket.AF_UNIX) as admin, admin.makefile("rb") as answer:
            admin.settimeout(30)
            admin.connect(f"/proc/self/fd/{handle}")
            admin.sendall(b'{"prefix": "perf dump", "logger": "rgw"}\0')
            length = int.from_bytes(answer.read(4), "big")
            return float(json_output.parse(answer.read(length).decode())["rgw"]["req"])
    finally:
        os.close(handle)
