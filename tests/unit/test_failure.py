"""The failure test's course against a scripted cluster, and its record. tests/studies has the real thing."""

from functools import partial
from unittest import mock

import made_up
import pytest
from support import FSID, planned, surveyed

from cephra.errors import CephraError
from cephra.master.bus import Event
from cephra.master.fleet import Answers, Fleet
from cephra.master.journal import StoppedOsds
from cephra.master.store import Store
from cephra.metrics import series
from cephra.node.ceph import outage as units
from cephra.report.html.page import Page
from cephra.report.text import run_text
from cephra.results import record
from cephra.run import restore
from cephra.run.measure import load
from cephra.run.measure.checks import Check
from cephra.run.studies import failure, outage
from cephra.tools import fio
from cephra.tools.command import Finished
from cephra.tools.results import Client, Flow

VICTIMS = outage.Victims("h3", ["osd.2"])


def point_of(**given):
    own = {"tool": "rbd", "mode": "randwrite", "block_size": "4k", "clients": 1, "queue_depth": 8, "runtime": 20}
    plan = planned(benchmark={"workloads": {"own": {**own, "failure": {"stop": "osd", "max_recovery": 60, **given}}}})
    return next(point for point in plan.points if point.failure)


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
    session = mock.Mock(survey=surveyed(), on_admin=lambda _: {"h1": [0, 3], "h3": [2, 5], "stranger": [7]})
    if isinstance(expected, str):
        with pytest.raises(CephraError, match=expected):
            outage.victims(session, point_of(**given))
    else:
        assert outage.victims(session, point_of(**given)) == expected


def played(monkeypatch, refuse=False, recovery_s=15, other_down_at=None, stale=()):
    """An OSD goes down and comes up 2 s after it is told to. Returns the jobs that were given, and the result."""
    clock, jobs, states, point = mock.Mock(), {}, [], point_of()
    monkeypatch.setattr(outage, "time", clock)
    session = mock.Mock(survey=surveyed(), telemetry=mock.Mock(cluster=states))
    session.fleet.order = lambda minions, name, _: jobs.setdefault(name.partition(".")[2], now) and name
    session.fleet.take_return = partial(Fleet.take_return, mock.Mock(key_of=None, secrets=()))
    clock.time.return_value = 0
    course = outage.Course(session, point, VICTIMS, lag_s=9)
    for now in range(1, 500):
        clock.time.return_value = now
        for name in (name for name, at in list(jobs.items()) if at == now - 1):
            minion, no = "h1" if name.startswith("require") else "h3", refuse and name.startswith("require")
            data = {"retcode": int(no), "return": "ERROR: unsafe"}
            course.hear(Event(f"salt/job/cephra_cluster.{name}/ret/{minion}", minion, data, now))
        gone, back = (jobs.get(name, 999) + 2 for name in ("stop_osds", "start_osds"))
        down = ["osd.2"] * (gone <= now < back) + ["osd.0"] * (now == other_down_at)
        unclean = gone <= now < back + recovery_s and now - back not in stale
        states.append({"time": now, "down": down, "unclean": {point.pool: {"degraded": 20}} if unclean else {}})
        course.tick()
        iops, latency = (50, 9_000_000) if unclean else (100, 1_000_000)
        rates = {"write": {"iops": iops, "bytes_per_s": iops * 4096, "lat_mean_s": 1, "histogram": {latency: iops}}}
        if course.reason_to_stop(0) or course.enough(load.Second(now, now, rates)):
            break
    ios = sum(second.rates["write"]["iops"] for second in course.seconds)
    monkeypatch.setattr(fio, "clients_of", lambda *read: [Client("c", write=Flow(ios, ios * 4096, now, 0.001))])
    measured = load.Load([load.Output("h1", "fio", ["fio"], 0, now, "", "", None, 6, True)], [])
    conditions = mock.Mock(
        **{"foreign_load.return_value": ({}, []), "sameness.check.return_value": Check("", True, "")}
    )
    return list(jobs), {"iteration": 1, **failure._result(point, VICTIMS, course, measured, conditions, [])}


def test_ceph_is_asked_first_and_the_phases_have_their_own_figures(monkeypatch, tmp_path):
    jobs, result = played(monkeypatch, stale=range(3))
    assert jobs == ["require_safe_to_stop", "stop_osds", "start_osds"]
    assert (result["problems"], result["clean_s"]) == ([], 17)
    assert result["events_s"] == {"stop": 0, "down": 2, "start": 20, "up": 22, "clean": 37}
    phases = result["phases"]
    assert [phases[name]["seconds"] for name in ("degraded", "recovery", "after")] == [22, 15, 20]
    assert [phases[name]["write"]["lat_p99_s"] for name in phases] == [0.001, 0.009, 0.009, 0.001]
    assert (phases["before"]["iops"], phases["degraded"]["iops"]) == (100, 1200 / 22)
    assert series.result({}, result)["fields"]["degraded_iops"] == 1200 / 22

    run = record.Recorder(made_up.run(tmp_path, baselines=False, benchmark={"workloads": None}).folder, {}, {})
    run.add(result, {})
    said = "for 20s. From the order to start: up after 2s, clean after 17s. Data lacked copies for 37s. A load host"
    assert said in "\n".join(run_text.lines(run.as_json()))
    assert "Placement groups not clean" in Page(run).render()
    assert run.as_json()["points"] == []


def test_nothing_is_stopped_if_ceph_says_no(monkeypatch):
    jobs, result = played(monkeypatch, refuse=True)
    assert (jobs, result["valid"], result["problems"][0]) == (["require_safe_to_stop"], False, "h1: unsafe")


def test_another_osd_that_goes_down_ends_the_test_at_once(monkeypatch):
    _, result = played(monkeypatch, other_down_at=30)
    assert (result["ended"], result["problems"][0]) == (30, "osd.0 did not stay up")


def test_a_recovery_that_outlasts_the_load_has_no_time(monkeypatch):
    _, result = played(monkeypatch, recovery_s=300)
    assert (result["valid"], result["clean_s"], result["phases"]["after"]) == (True, None, None)
    assert "NOT clean within 1m" in result["text"]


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
    store, survey, points = Store({"cephra.state": tmp_path}), surveyed(), [point_of()]
    store.journal.write(*restore.changes_of(survey, points))
    store.journal.write(StoppedOsds(survey.fsid, survey.admin, *VICTIMS))
    fleet = mock.Mock(**{"ask.return_value": Answers(), "call.side_effect": CephraError("h3: went silent")})
    assert "osd.2 may still be stopped: h3: went silent" in restore.restore(fleet, store)[0]
    store.journal.write(*restore.changes_of(survey, []))
    fleet.call = mock.Mock(return_value={"h1": {"osd.2": 7}})
    assert (restore.restore(fleet, store), store.journal.entries()) == ([], [])
    assert fleet.call.call_args_list[0].args[:2] == (["h3"], "cephra_cluster.start_osds")
