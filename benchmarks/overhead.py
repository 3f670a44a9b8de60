"""IOPS under cephra over those of the same fio jobs run bare, in turns. Run it after `make demo`.

.venv/bin/python benchmarks/overhead.py [PAIRS]
"""

from __future__ import annotations

import math
import statistics
import subprocess
import sys
from typing import Any

import in_lab
import salt.config
from targets import Row, report

from cephra.node.bench import client
from cephra.results.iterations import spread
from cephra.run.cluster import check
from cephra.run.measure import measuring
from cephra.run.measure.conditions import Conditions
from cephra.run.session import Outcome, Session, Step
from cephra.run.studies.study import Bench
from cephra.tools import fio
from cephra.tools.results import combine
from cephra.workspace import Workspace

OURS = ("--output-format", "--status-interval", "--lat_percentiles")
WORKLOAD, TIMES = {"mode": "randread", "clients": 3, "queue_depth": 16}, {"ramp": 1, "runtime": 4}


def bare(point: dict[str, Any]) -> float:
    """Without the options that are there for cephra's sake."""
    environment = [f"{key}={value}" for key, value in client.ENV.items()]
    processes = []
    for command in point["commands"]:
        argv = [*(word for word in command["argv"] if not word.startswith(OURS)), "--output-format=json"]
        started = in_lab.on(command["host"], "env", *environment, *argv)
        # A session each, as on separate hosts and under cephra: the kernel shares the cores out by session.
        processes.append(subprocess.Popen(started, stdout=subprocess.PIPE, text=True, start_new_session=True))
    jobs = [job for process in processes for job in fio.parse(process.communicate()[0])]
    return float(combine(jobs)["read"]["iops"])


def in_turns(session: Session, pairs: int) -> list[float]:
    """The logarithm of each point's IOPS over those of the bare runs on either side. No observer runs during those."""
    (point,), ratios, before = session.plan.points, [], None
    with measuring.observed(session, [point]) as telemetry:
        bench = Bench(session, Conditions(session, telemetry))
        for number in range(1, pairs + 2):
            telemetry.revive()
            if lost := bench.measure([(point, number)]):
                sys.exit("\n".join(lost))
            assert session.recorder
            result = session.recorder.old_results()[-1]
            session.fleet.call(telemetry.hosts, "cephra_load.halt")
            ours, after = result["read"]["iops"], bare(result)
            print(f"{ours:8.0f} IOPS under cephra, {after:8.0f} bare", flush=True)
            ratios += [math.log(ours / math.sqrt(before * after))] if before else []
            before = after
            # So that the observers' last samples do not pass for a sign of life.
            session.fleet.wait(lambda: "the last samples", 0.05)
            telemetry._heard = dict.fromkeys(telemetry.hosts, 0.0)
            for samples in telemetry.latest.values():
                samples.clear()
    return ratios


def main(pairs: int) -> int:
    steps = [Step("check", "check", "cephra.check"), Step("benchmark", "workloads", "cephra.benchmark")]
    opts = salt.config.master_config(str(Workspace.find().master_config))
    session, ratios = Session(opts, steps, {"cephra": in_lab.one_workload(WORKLOAD, TIMES)}, test=False), []

    def measure(session: Session) -> Outcome:
        ratios.extend(in_turns(session, pairs))
        return Outcome("measured")

    for step, work in zip(steps, (check.check, measure), strict=True):
        if not (ret := session.perform(step, work))["result"]:
            sys.exit(str(ret["comment"]))
    found = spread(ratios)
    assert found and found["ci95"]
    # Two ratios in a row share a bare run, which the usual interval leaves out.
    shared = max(statistics.correlation(ratios[:-1], ratios[1:]), 0)
    return report(
        Row("IOPS under cephra over bare, geometric mean", math.exp(found["mean"]), least=0.97),
        Row("half of its 95% confidence interval", found["ci95"] * math.sqrt(1 + 2 * shared), most=0.03),
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30))
