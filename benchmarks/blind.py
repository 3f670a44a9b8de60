"""Plants real faults in the lab, tells cephra nothing, and sees whether its first finding names cause and place.

Run it as root in the folder of a deployed lab, on a host with version 1 of the cgroups `cpu` and `blkio`:

    python benchmarks/blind.py SEED [TRIALS [HEALTHY]]      by default each kind of fault once, and ten healthy runs
    python benchmarks/blind.py SEED accept                  orch.accept in five minutes: healthy, and with a slow drive
"""

from __future__ import annotations

import itertools
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import in_lab
import lab_faults
import targets

BUDGET_S = 300
SHORTENED = {"4k-random-70-30": None, "1m-object-sequential-read": None, "4k-random-write": {"queue_depth": 16}}
"""Five of the lab's nine points, which leaves the diagnosis less to go by."""


def findings(**settings: object) -> list[dict]:
    """The orchestration may well fail: a fault can make points invalid."""
    run = {"fresh": True, "retries": 0, **settings.pop("run", {})}
    before = in_lab.latest()["id"]
    finished = subprocess.run(in_lab.orchestration("benchmark", run=run, **settings), capture_output=True, text=True)
    if in_lab.latest()["id"] == before:
        sys.exit(finished.stdout + finished.stderr)
    argv = [Path(sys.executable).parent / "cephra", "diagnose", "latest", "--json"]
    return json.loads(subprocess.check_output(argv))["findings"]


def in_short(found: list[dict]) -> str:
    return "; ".join(" ".join([each["cause"], *each["where"]]) for each in found) or "nothing"


def trials(pick: random.Random, count: int) -> Iterator[bool]:
    kinds = pick.sample(sorted(lab_faults.FAULTS), len(lab_faults.FAULTS))
    for kind in itertools.islice(itertools.cycle(kinds), count):
        with lab_faults.FAULTS[kind](pick) as planted:
            found = findings(benchmark={"workloads": SHORTENED}, **planted.settings)
        where = set(found[0]["where"]) if found else set()
        is_there = where <= planted.where and bool(where) == bool(planted.where)
        yield (right := bool(found) and found[0]["cause"] == planted.cause and is_there)
        print(
            f"{'right' if right else 'WRONG'}  {kind}, {planted.how}: {in_short(found)} ({in_lab.latest()['id']})",
            flush=True,
        )


def healthy(count: int) -> Iterator[bool]:
    for _ in range(count):
        found = findings()
        yield (right := found[0]["cause"] == "shared_cpu" and all(each["kind"] == "limit" for each in found))
        print(f"{'right' if right else 'WRONG'}  healthy: {in_short(found)}", flush=True)


def accept() -> tuple[float, int, list[str]]:
    began = time.monotonic()
    finished = subprocess.run(in_lab.orchestration("accept", accept={"budget": BUDGET_S}))
    return time.monotonic() - began, finished.returncode, in_lab.latest().get("accepted", {}).get("parts", [])


def acceptances(pick: random.Random) -> Iterator[targets.Row]:
    seconds, status, _ = accept()
    yield from (targets.Row("healthy: seconds", seconds, most=BUDGET_S), targets.Row("its exit status", status, most=0))
    with lab_faults.slow_drive(pick) as planted:
        seconds, status, parts = accept()
    named = [part for part in parts if all(name in part for name in planted.where)]
    yield targets.Row(f"{planted.how}: seconds", seconds, most=BUDGET_S)
    yield from (targets.Row("its exit status", status, least=1), targets.Row("that drive named", len(named), least=1))
    yield targets.Row("other parts named", len(parts) - len(named), most=0)


def main(seed: str, count: str = str(len(lab_faults.FAULTS)), runs: str = "10") -> int:
    if count == "accept":
        return targets.report(*acceptances(random.Random(seed)))
    faulty, sound = list(trials(random.Random(seed), int(count))), list(healthy(int(runs)))
    rows = [targets.Row(f"first finding right, of {count} trials", sum(faulty), least=0.9 * len(faulty))]
    return targets.report(*rows, targets.Row(f"shared CPU and no fault, of {runs} runs", sum(sound), least=len(sound)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
