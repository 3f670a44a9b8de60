"""The time of `orch.cluster` over that of the same cephadm commands from a script, in turns, each in a new lab.

    .venv/bin/python benchmarks/cluster.py [PAIRS]

It replaces a running lab, and takes the last one down.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import in_lab
from targets import Row, report

from cephra.lab import drives, image, layout
from cephra.node.ceph import bootstrap, health
from cephra.tools.command import run, wait_until

CEPHRA = str(Path(sys.executable).parent / "cephra")
NAMES = [node.name for node in layout.NODES]
OPTIONS = "[mon]\nmon_data_avail_warn = 5\n[osd]\nosd_memory_target = 1G\nosd_memory_target_autotune = false\n"


def on(node: str, *argv: str, stdin: str = "") -> str:
    return run(in_lab.on(node, *argv), timeout=900, stdin=stdin).stdout


def ceph(*words: str, stdin: str = "") -> str:
    return on(NAMES[0], "ceph", *words, stdin=stdin)


def until(pending: Callable[[Any], object]) -> None:
    def look() -> str | None:
        return "the cluster did not get there" if pending(json.loads(ceph("status", "--format=json"))) else None

    if complaint := wait_until(look, 900, 1):
        sys.exit(complaint)


def by_hand() -> None:
    """With no pause for typing, and no look at the drives."""
    address = {node.name: node.address.partition("/")[0] for node in layout.NODES}
    for name in NAMES:
        on(name, "systemctl", "start", "ssh")
    on(NAMES[0], "tee", "/root/first.conf", stdin="[mgr]\nmgr/cephadm/use_repo_digest = false\n")
    first = ("--mon-ip", address[NAMES[0]], "--config", "/root/first.conf", "--skip-pull", "--skip-firewalld")
    on(NAMES[0], "cephadm", "--image", image.CEPH_IMAGE, "bootstrap", *bootstrap.ALWAYS, *first)
    ceph("config", "assimilate-conf", "-i", "-", stdin=f"[global]\npublic_network = 192.0.2.0/24\n{OPTIONS}")
    for name in NAMES[1:]:
        on(name, "mkdir", "-p", "/root/.ssh")
        on(name, "tee", "-a", "/root/.ssh/authorized_keys", stdin=on(NAMES[0], "cat", "/etc/ceph/ceph.pub"))
        ceph("orch", "host", "add", name, address[name])
    services = {"mon": NAMES, "mgr": NAMES[:2]}
    specs: list[dict[str, Any]] = [{"service_type": kind, "placement": {"hosts": on}} for kind, on in services.items()]
    for node in layout.NODES:
        devices = {"method": "raw", "data_devices": {"paths": list(map(str, drives.of(node)))}}
        specs.append(
            {"service_type": "osd", "service_id": node.name, "placement": {"hosts": [node.name]}, "spec": devices}
        )
    ceph("orch", "apply", "-i", "-", stdin="\n---\n".join(map(json.dumps, specs)))
    until(lambda status: status["osdmap"]["num_up_osds"] < len(NAMES))
    ceph("osd", "pool", "create", "cephra", "32", "32", "replicated", "--size=2", "--autoscale-mode=off")
    ceph("osd", "pool", "application", "enable", "cephra", "rbd")
    key = ceph("auth", "get-or-create", "client.cephra", "mon", "profile rbd", "osd", "profile rbd pool=cephra")
    for name in NAMES:
        on(name, "tee", "/root/keyring", stdin=key)
    until(lambda status: status["pgmap"]["num_pgs"] < 32 or health.shortfall(status, len(NAMES), services))


def by_cephra() -> None:
    in_lab.carry_out(in_lab.orchestration("cluster"))


def timed(build: Callable[[], None]) -> float:
    for argv in ([CEPHRA, "lab", "down"], [CEPHRA, "lab", "up"], in_lab.orchestration("prepare")):
        in_lab.carry_out(argv)
    started = time.monotonic()
    build()
    print(f"{build.__name__}: {(seconds := time.monotonic() - started):.1f} s", flush=True)
    return seconds


def main(pairs: int) -> int:
    try:
        theirs, ours = map(sum, zip(*((timed(by_hand), timed(by_cephra)) for _ in range(pairs)), strict=True))
    finally:
        subprocess.run([CEPHRA, "lab", "down"], check=False)
    return report(Row("orch.cluster over the same commands by hand", ours / theirs, most=1.15))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2))
