"""`ceph tell osd.N bench`: each OSD writes to its own drive, without clients, network or replicas."""

from __future__ import annotations

import contextlib
import itertools
from typing import TypedDict

from cephra.node.ceph.cli import CONF
from cephra.node.ceph.connection import Connection
from cephra.node.inventory.host import short_name

TESTS = {
    # For small blocks, Ceph allows no more than 3,000.
    "4k-write": {"count": 3000 * 4096, "size": 4096, "object_size": 2**22, "object_num": 4},
    "4m-write": {"count": 2**27, "size": 2**22},
}
TRIES, LONG_S, TIMEOUT_S = 3, 2, 45
"""It lasts under a second on NVMe, so the best of several counts. One that is long is not repeated."""


class Timed(TypedDict):
    block_size: int
    bytes: int
    seconds: float | None
    """None if it did not finish."""


class Benched(TypedDict):
    host: str
    devices: str
    device_ids: str
    tests: dict[str, Timed]


def run(numbers: list[int]) -> dict[str, Benched]:
    """These OSDs, or all that are up: one of each host at a time."""
    with contextlib.closing(Connection(CONF, TIMEOUT_S)) as ceph:
        wanted = set(numbers) or {osd["osd"] for osd in ceph.get("mon", "osd info") if osd["up"] and osd["in"]}
        found: dict[int, Benched] = {
            osd["id"]: {
                "host": short_name(osd.get("hostname", "")),
                "devices": osd.get("bluestore_bdev_devices") or osd.get("devices", ""),
                "device_ids": osd.get("device_ids", ""),
                "tests": {},
            }
            for osd in ceph.get("mon", "osd metadata")
            if osd["id"] in wanted
        }
        by_host: dict[str, list[int]] = {}
        for number, osd in found.items():
            by_host.setdefault(osd["host"], []).append(number)
        for turn, (name, test) in itertools.product(itertools.zip_longest(*by_host.values()), TESTS.items()):
            for number, seconds in _best(ceph, [each for each in turn if each is not None], test).items():
                found[number]["tests"][name] = {"block_size": test["size"], "bytes": test["count"], "seconds": seconds}
    return {f"osd.{number}": osd for number, osd in found.items()}


def _best(ceph: Connection, numbers: list[int], test: dict[str, int]) -> dict[int, float | None]:
    times: dict[int, list[float]] = {number: [] for number in numbers}
    for _ in range(TRIES):
        for number, answer in ceph.of_osds(numbers, "bench", **test).items():
            times[number].append(answer["elapsed_sec"])
        numbers = [number for number in numbers if times[number] and times[number][-1] < LONG_S]
    return {number: min(own, default=None) for number, own in times.items()}
