"""`cephra runs` and `cephra trend` on a year of nightly runs, each as large as Micron's.

    .venv/bin/python benchmarks/nights.py

It needs no root, master or cluster. Times are CPU seconds of the whole command, with the files in the page cache.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import made_up
import targets
from targets import Row

NIGHTS = 365
FIRST_SLOW_NIGHT = 300
DAMAGED_NIGHT = 20
CEPHRA = Path(sys.executable).with_name("cephra")
CLUSTER = {
    "health": {"status": "HEALTH_OK", "checks": {}},
    "versions": {"overall": {"ceph version 20.2.4 (made up) tentacle (stable)": 86}},
    "config": [{"section": f"osd.{osd}", "name": f"option_{n}", "value": "1"} for osd in range(80) for n in range(6)],
}
"""What `run.json` holds of a cluster with 80 OSDs in a symmetric layout."""


class Cost(NamedTuple):
    output: str
    cpu_s: float
    peak_mib: int


def make_nights(home: Path) -> list[Path]:
    """Make a fast run and a slow one. The nights are hard links to their files, each with its own `run.json`."""
    with mock.patch.object(os, "fsync", int):
        fast = made_up.run(home / "originals", 1, lambda point: 0.93).folder
        slow = made_up.run(home / "originals", 2, lambda point: 0.7).folder
    folders = []
    for night in range(NIGHTS):
        original = fast if night < FIRST_SLOW_NIGHT else slow
        started = 1.8e9 + night * 86400
        folder = home / "runs" / time.strftime("%Y%m%d-%H%M%S-micron-9300", time.gmtime(started))
        (folder / "results").mkdir(parents=True)
        for name in ("settings.json", "inventory.json", "plan.json"):
            os.link(original / name, folder / name)
        for path in (original / "results").iterdir():
            os.link(path, f"{folder}/results/{path.name}")
        head: dict[str, Any] = json.loads((original / "run.json").read_text())
        head |= {"started": started, "ended": started + 3600, "labels": {"night": str(night)}, "cluster": CLUSTER}
        (folder / "run.json").write_text(json.dumps(head, indent=1))
        folders.append(folder)
    return folders


def damage(folder: Path) -> None:
    """Cut one result short, without touching the nights that share its file."""
    path = max((folder / "results").iterdir())
    text = path.read_text()
    path.unlink()
    path.write_text(text[:100])


def run_command(home: Path, *arguments: str) -> Cost:
    """GNU time starts the command, because a child of this process would inherit its peak memory."""
    usage = home / "usage"
    timed: list[str | Path] = ["time", "--format=%U %S %M", f"--output={usage}", CEPHRA, *arguments]
    output = subprocess.run(timed, cwd=home, stdout=subprocess.PIPE, text=True, check=True).stdout
    user_s, system_s, peak_kib = usage.read_text().split()
    return Cost(output, float(user_s) + float(system_s), int(peak_kib) // 1024)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="cephra-") as folder:
        home = Path(folder)
        nights = make_nights(home)
        damage(nights[DAMAGED_NIGHT])
        runs = run_command(home, "runs", "--json")
        label = run_command(home, "show", "label:night=0")
        trend = run_command(home, "trend", "--last", str(NIGHTS), "--html", "-")
    statuses = [run["status"] for run in json.loads(runs.output)]
    if statuses.count("complete") != NIGHTS - 1:
        raise RuntimeError("`cephra runs` should list every night as complete, but for the damaged one")
    if nights[DAMAGED_NIGHT].name not in trend.output or nights[FIRST_SLOW_NIGHT].name not in trend.output:
        raise RuntimeError("`cephra trend` should name the damaged night, and the first slow one")
    return targets.report(
        Row("cephra runs (s)", runs.cpu_s, most=1),
        Row("its peak memory (MiB)", runs.peak_mib),
        Row("cephra show label:night=0 (s)", label.cpu_s),
        Row("cephra trend --last 365 --html (s)", trend.cpu_s),
        Row("its peak memory (MiB)", trend.peak_mib, most=300),
    )


if __name__ == "__main__":
    sys.exit(main())
