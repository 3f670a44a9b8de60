"""Each orchestration's estimate in a dry run against the time that it then takes, and the time of a restart.

    .venv/bin/python benchmarks/estimates.py [NAME ...]

Without names it starts from a new lab, and takes twenty minutes. It ends with a cluster standing.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import in_lab
from targets import Row, report

SHARDS = {"ceph": {"config": {"osd": {"osd_op_num_shards": 2}}}}
EXPERIMENT = {
    "variants": {"site": {}, "shards": SHARDS},
    "rounds": 3,
    "common": {"benchmark": {"only": ["4k-random-read"], "limits": {"points": 1}}},
}
COMMANDS: dict[str, tuple[str, dict[str, Any]]] = {
    **{stage: (stage, {}) for stage in ("check", "prepare", "baseline", "cluster", "osds", "benchmark")},
    "six-points": ("benchmark", {"benchmark": in_lab.SIX_POINTS}),
    "restart": ("cluster", SHARDS),
    "restart-back": ("cluster", {}),
    "experiment": ("experiment", {"experiment": EXPERIMENT}),
    "accept": ("accept", {"accept": {"budget": "5m"}}),
    **{stage: (stage, {}) for stage in ("clean", "teardown", "deploy")},
}


def steps(argv: list[str]) -> list[dict[str, Any]]:
    """orch.accept fails in a lab whose parts differ, having taken all its time."""
    finished = subprocess.run([*argv, "--out=json"], capture_output=True, text=True)
    (found,) = json.loads(finished.stdout)["data"].values()
    if any(step["result"] is False and "failure" not in step for step in found.values()):
        sys.exit(finished.stdout + finished.stderr)
    return sorted(found.values(), key=lambda step: step["__run_num__"])


def rows(name: str) -> Iterator[Row]:
    stage, settings = COMMANDS[name]
    confirm = {"confirm": in_lab.latest()["fsid"]} if stage == "teardown" else {}
    argv = in_lab.orchestration(stage, **settings, **confirm)
    planned, began = steps([*argv, "test=True"]), time.monotonic()
    done, seconds = steps(argv), time.monotonic() - began
    estimate = sum(step.get("estimate_s", 0) for step in planned)
    for before, after in zip(planned, done, strict=True):
        print(f"{name}: {after['name']}: {before.get('estimate_s', 0):.1f} s, took {after['duration'] / 1000:.1f} s")
    yield Row(f"{name}: {estimate:.0f} s for {seconds:.0f} s, off by (%)", 100 * abs(estimate / seconds - 1), most=20)
    if name.startswith("restart"):
        yield Row("  seconds to apply a setting that needs a restart", seconds, most=45)


if __name__ == "__main__":
    if not sys.argv[1:]:
        in_lab.anew()
    sys.exit(max([report(*rows(name)) for name in sys.argv[1:] or COMMANDS]))
