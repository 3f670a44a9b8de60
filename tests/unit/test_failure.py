"""The failure test's course against a scripted cluster, and its record. tests/studies has the real thing."""

import contextlib
from unittest import mock

import made_up
import msgspec
import pytest
from support import FSID, planned, surveyed

from cephra.clock import SYSTEM_CLOCK
from cephra.diagnosis.analysis import Analysis
from cephra.drivers.base import FIO
from cephra.errors import CephraError
from cephra.master.bus import Event
from cephra.master.fleet import Answers, BackgroundJob
from cephra.master.journal import StoppedOsds
from cephra.master.store import Store
from cephra.metrics import series
from cephra.model.failure import Failure
from cephra.model.results import Check, Preparation
from cephra.node.ceph import outage as units
from cephra.report import views
from cephra.results.recorder import Recorder
from cephra.run import restore
from cephra.run.measure.failure_test import FailureTest
from cephra.run.measure.faults import Victims, find_victims
from cephra.run.measure.order import Second
from cephra.run.measure.output import Load, Output
from cephra.run.sampling.window import Window
from cephra.tools import fio
from cephra.tools.command import Finished
from cephra.tools.results import Client, Flow

VICTIMS = Victims("h3", ["osd.2"])


def plan_failure(**given):
    """A point with a failure, and that failure."""
    own = {"tool": "rbd", "mode": "randwrite", "block_size": "4k", "clients": 1, "queue_depth": 8, "runtime": 20}
    plan = planned(benchmark={"workloads": {"own": {**own, "failure": {"stop": "osd", "max_recovery": 60, **given}}}})
    point = next(point for point in plan.points if point.workload == "own")
    return point, msgspec.convert(point.study["failure"], Failure)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("h3", ["osd.5"])),
        ({"stop": "host"}, ("h3", ["osd.2", "osd.5"])),
        ({"host": "h1"}, ("h1", ["osd.3"])),
        ({"osd": "osd.0"}, ("h1", ["osd.0"])),
        ({"osd": 9}, "failure.osd: the cluster has no osd.9"),
        ({"osd": 7}, "osd.7 is on stranger, which is no minion"),
        ({"host": "h2"}, "h2 is no minion with OSDs; choose from h1, h3"),
        ({"osd": 1, "stop": "host"}, "`osd` names one OSD"),
    ],
)
def test_which_osds_are_stopped_and_by_whom(given, expected):
    context = mock.Mock(survey=surveyed(), on_admin=lambda _: {"h1": [0, 3], "h3": [2, 5], "stranger": [7]})
    if isinstance(expected, str):
        with pytest.raises(CephraError, match=expected):
            find_victims(context, *plan_failure(**given))
    else:
        assert find_victims(context, *plan_failure(**given)) == [expected]


def played(monkeypatch, refuse=False, recovery_s=15, other_down_at=None, stale=()):
    """An OSD goes down and comes up 2 s after it is told to. Returns the jobs that were given, and the result."""
    point, failure = plan_failure()
    clock = mock.Mock(**{"time.return_value": 0})
    jobs = {}
    states = []

    def start(minion, call, deadline_s):
        job = BackgroundJob(minion, call.function, deadline_s, clock, clock.time())
        jobs[call.function.partition(".")[2]] = job
        return job

    context = mock.Mock(survey=surveyed(), clock=clock, **{"fleet.start": start, "store.journal.of.return_value": []})
    conditions = mock.Mock(
        context=context,
        observation=mock.Mock(context=context, telemetry=mock.Mock(cluster=states)),
        **{
            "establish.return_value": mock.Mock(lag_s=9, notes=[], preparation=Preparation()),
            "measure_foreign_load.return_value": None,
            "check_foreign_load.return_value": [],
            "drift.check_now.return_value": Check("cluster", True, ""),
        },
    )
    attempt = FailureTest(conditions, point, failure, 1, [VICTIMS]).prepare(1, contextlib.ExitStack())
    _, outage = attempt.order.hooks
    for now in range(1, 500):
        clock.time.return_value = now
        for name, job in list(jobs.items()):
            if job.published == now - 1:
                if refuse and name.startswith("require"):
                    job.answers.failed[job.minion] = "ERROR: unsafe"
                else:
                    job.answers.returned[job.minion] = None
                outage.hear(Event("salt/job/1/ret", job.minion, {}, now))
        gone, back = (jobs[name].published + 2 if name in jobs else 999 for name in ("stop_osds", "start_osds"))
        down = ["osd.2"] if gone <= now < back else []
        if now == other_down_at:
            down.append("osd.0")
        unclean = gone <= now < back + recovery_s and now - back not in stale
        states.append({"time": now, "down": down, "unclean": {point.pool: {"degraded": 20}} if unclean else {}})
        outage.tick()
        iops, latency = (50, 9_000_000) if unclean else (100, 1_000_000)
        rates = {"write": {"iops": iops, "bytes_per_s": iops * 4096, "lat_mean_s": 1, "histogram": {latency: iops}}}
        if outage.reason_to_stop(0) or outage.is_enough(Second(now, now, rates)):
            break
    ios = sum(second.rates["write"]["iops"] for second in outage.seconds)
    client = Client("c", write=Flow(ios, ios * 4096, now, 0.001))
    monkeypatch.setattr(fio, "parse_with_parts", lambda *read: [client])
    times = {"ready": 0, "started": 0, "ended": now}
    output = Output(host="h1", name="fio", argv=["fio"], program=FIO, text="", stalled_s=6, finished=True, **times)
    ((result, _),) = attempt.judge(Load(outputs=[output], missing=[], window=Window(0, 0, 0), collected=now))
    return list(jobs), result


def test_ceph_is_asked_first_and_the_phases_have_their_own_figures(monkeypatch, tmp_path):
    jobs, result = played(monkeypatch, stale=range(3))
    assert jobs == ["require_safe_to_stop", "stop_osds", "start_osds"]
    assert (result.problems, result.clean_s) == ([], 17)
    assert result.events_s == {"stop": 0, "down": 2, "start": 20, "up": 22, "clean": 37}
    phases = result.phases
    assert [phases[name].seconds for name in ("degraded", "recovery", "after")] == [22, 15, 20]
    assert [phases[name].write["lat_p99_s"] for name in phases] == [0.001, 0.009, 0.009, 0.001]
    assert (phases["before"].iops, phases["degraded"].iops) == (100, 1200 / 22)
    assert series.convert_result({}, result)["fields"]["degraded_iops"] == 1200 / 22

    recorder = Recorder.reopen(made_up.run(tmp_path, baselines=False, benchmark={"workloads": None}).folder)
    recorder.add(result, {})
    run = recorder.run
    said = "for 20s. From the order to start: up after 2s, clean after 17s. Data lacked copies for 37s. A load host"
    assert said in "\n".join(views.as_text(Analysis(run)))
    assert "Placement groups not clean" in views.as_html(Analysis(run))
    assert run.as_json()["points"] == []


def test_nothing_is_stopped_if_ceph_says_no(monkeypatch):
    jobs, result = played(monkeypatch, refuse=True)
    assert (jobs, result.valid, result.problems[0]) == (["require_safe_to_stop"], False, "h1: unsafe")


def test_another_osd_that_goes_down_ends_the_test_at_once(monkeypatch):
    _, result = played(monkeypatch, other_down_at=30)
    assert (result.ended, result.problems[0]) == (30, "osd.0 did not stay up")


def test_a_recovery_that_outlasts_the_load_has_no_time(monkeypatch):
    _, result = played(monkeypatch, recovery_s=300)
    assert (result.valid, result.clean_s, result.phases["after"]) == (True, None, None)
    assert "NOT clean within 1m" in result.text


def test_the_timer_is_set_before_the_stop_and_removed_after_the_start(monkeypatch):
    ran = []
    monkeypatch.setattr(units, "run", lambda argv, **_: ran.append(argv) or Finished(0, "", ""))
    units.stop(FSID, ["osd.2"], 90)
    units.start(FSID, ["osd.2"])
    unit, timer = f"ceph-{FSID}@osd.2.service", f"cephra-start-osds-{FSID}.timer"
    (armed,) = (argv for argv in ran if argv[0] == "systemd-run")
    assert ("--on-active=90" in armed, armed[-3:]) == (True, ["systemctl", "start", unit])
    assert ran.index(armed) < ran.index(["systemctl", "stop", unit])
    assert ran[-2:] == [["systemctl", "start", unit], ["systemctl", "stop", timer]]


def test_osds_that_could_not_be_started_are_not_forgotten(tmp_path):
    store, survey, points = Store({"cephra.state": tmp_path}), surveyed(), [plan_failure()[0]]
    store.journal.write(*restore.list_possible_changes(survey, points))
    store.journal.write(StoppedOsds(survey.fsid, survey.admin, *VICTIMS))
    fleet = mock.Mock(clock=SYSTEM_CLOCK, **{"try_call.return_value": Answers()})
    fleet.call_one.side_effect = CephraError("h3: went silent")
    assert "osd.2 may still be stopped: h3: went silent" in restore.restore(fleet, store)[0]
    store.journal.write(*restore.list_possible_changes(survey, []))
    fleet.call_one = mock.Mock(return_value={"osd.2": 7})
    assert (restore.restore(fleet, store), store.journal.entries()) == ([], [])
    minion, call, _ = fleet.call_one.call_args_list[0].args
    assert (minion, call.function) == ("h3", "cephra_cluster.start_osds")
