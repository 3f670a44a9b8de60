"""A run folder as large as Micron's, with made-up figures: its tables, scaled and with noise."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cephra.diagnosis import baseline_findings
from cephra.plan import points, published
from cephra.plan.build import Plan, build
from cephra.plan.points import Point
from cephra.plan.survey import Survey
from cephra.ra.resolve import Layer, resolve
from cephra.results import record
from cephra.tools.results import PERCENTILES

OSDS, MONS, LOADS = ([f"{name}{n + 1}" for n in range(count)] for name, count in (("osd", 4), ("mon", 3), ("load", 10)))
GOOD: dict[str, Any] = {"valid": True, "problems": [], "notes": [], "attempt": 1, "started": 0, "ended": 1}


def surveyed(osd_hosts: int = len(OSDS), drives: int = 10) -> Survey:
    def drive(host: str, number: int) -> dict[str, Any]:
        path, size = f"/dev/nvme{number}n1", 12_800 * 10**9
        return {
            **{
                "path": path,
                **dict.fromkeys(("id", "serial"), f"{host}-{number}"),
                "model": "Micron_9300_MADEUP",
                "firmware": "1",
                "wear_percent": 0,
            },
            **{"size": size, "capacity": size, "devices": [path], "max_namespaces": 32, "osd_of": None, "numa_node": 0},
            **dict.fromkeys(("pcie", "pcie_at_best"), "8.0 GT/s x4"),
            **{"division": "whole", "volumes": []},
        }

    osds = [f"osd{n + 1}" for n in range(osd_hosts)]
    inventory = {
        host: {
            **{"os": "Debian 13", "kernel": "6.12", "cpu": "Made-up 8168", "cores": 48, "threads": 96, "numa_nodes": 2},
            **{"iommu": False, "c_states": False, "mitigations": False, "device_mapper": True, "memory": 384 * 2**30},
            **{"hostname": host, "tuning": {}},
            "addresses": [{"interface": "e0", "address": f"192.0.2.{n + 1}", "mtu": 9000, "bits_per_s": 10**11}],
            "drives": [drive(host, number) for number in range(drives * (host in osds))],
        }
        for n, host in enumerate([*osds, *MONS, *LOADS])
    }
    return Survey("made-up", {"admin": MONS[:1], "mgr": MONS[:2], "mon": MONS, "osd": osds, "client": LOADS}, inventory)


def _flow(iops: float, size: int, latency: float, tails: bool = True) -> dict[str, Any]:
    spread = dict(zip(PERCENTILES, (0.8, 2.2, 4, 9, 20), strict=True))
    percentiles = {key: latency * factor if tails else None for key, factor in spread.items()}
    return {"ios": int(iops * 600), "iops": iops, "bytes_per_s": iops * size, "lat_mean_s": latency, **percentiles}


def _point(plan: Plan, survey: Survey, point: Point, factor: float) -> dict[str, Any]:
    test = point.as_json()
    iops, cpu = (
        factor * published.iops(test, plan.published),
        published.row_for(test, plan.published)["cpu_percent"] / 100,
    )
    reads = (point.read_percent or 100 * ("read" in point.mode)) / 100
    latency = point.clients * point.queue_depth / iops / (1 if reads in (0, 1) else reads + 3 * (1 - reads))
    flows = {
        way: _flow(iops * share, point.block_size, latency * slower, point.tool == "rbd") if share else None
        for way, share, slower in (("read", reads, 1), ("write", 1 - reads, 3 if reads else 1))
    }
    use = {host: {"samples": 600, "cpu": cpu if survey.drives(host) else 0.2} for host in survey.inventory}
    for host in survey.hosts("osd"):
        written = iops * (1 - reads) * (point.block_size + 8192) * plan.pools[point.pool].size
        use[host]["drive_write_bytes_per_s"] = written / plan.shape.osd_hosts
    commands = [{"host": host, "argv": ["fio", *["--option=value"] * 40]} for host in LOADS]
    return {"kind": "ceph", **GOOD, **test, **flows, "use": use, "commands": commands}


def run(
    runs: Path,
    seed: int = 1,
    speed: Callable[[Point], float] = lambda point: 0.93,
    baselines: bool = True,
    survey: Survey | None = None,
    **settings: Any,
) -> record.Run:
    chance, survey = random.Random(seed), survey or surveyed()
    resolved = resolve(
        Layer("made up", {"ra": "micron-9300", "networks": {"public": "192.0.2.0/24"}}), [Layer("made up", settings)]
    )
    plan = build(resolved, survey)
    frozen = {
        "settings.json": plan.settings.model_dump(mode="json"),
        "inventory.json": {"roles": survey.members, "hosts": survey.inventory},
        "plan.json": plan.as_json(),
    }
    head = {"ra": plan.ra, "started": 1.8e9, "stages": ["baseline", "benchmark"], "labels": plan.settings.run.labels}
    recorder = record.Recorder(runs / record.new_id(runs, "made-up", 1.8e9), head, frozen)
    if baselines:
        drives = [recorder.add(result, {}) for result in _drives(plan, survey, chance)]
        recorder.note("findings", *baseline_findings.of_drives(drives, resolved))
        for path in (path for paths in plan.network_rounds for path in paths):
            rate, names = chance.gauss(96e9, 1e9), {"name": f"{path.source} to {path.target}", "workload": path.network}
            recorder.add(
                {"kind": "network", **GOOD, **asdict(path), **names, "bits_per_s": rate, "share_of_link": rate / 1e11},
                {},
            )
    for point in plan.points:
        for iteration in range(1, plan.settings.benchmark.iterations + 1):
            factor = speed(point) * chance.gauss(1, 0.008)
            recorder.add({**_point(plan, survey, point, factor), "iteration": iteration}, {})
    recorder.close("complete")
    recorder.update(ended=1.8e9 + plan.benchmark_s)
    return record.Run(recorder.folder)


def _drives(plan: Plan, survey: Survey, chance: random.Random) -> list[dict[str, Any]]:
    results = []
    for name, test in points.drive_tests(plan.settings).items():
        for alone, host, drive in (
            (a, h, d) for a in (False, True) for h in survey.inventory for d in survey.drives(h)
        ):
            iops = (600_000 if test["block_size"] == 4096 else 790) * chance.gauss(
                0.7 if drive["id"] == "osd3-7" else 1, 0.01
            )
            flow = _flow(iops, test["block_size"], test["jobs"] * test["queue_depth"] / iops)
            where = {"host": host, "drive": drive["id"], "path": drive["path"], "model": drive["model"], "alone": alone}
            flows = {way: flow if way in test["mode"] else None for way in ("read", "write")}
            results.append(
                {
                    "kind": "drive",
                    "name": f"{name} {host} {drive['path']}{' alone' * alone}",
                    **GOOD,
                    **test,
                    **where,
                    **flows,
                }
            )
    return results
