"""What a rolling restart asks of Ceph, on replies captured from the lab, and the pauses in a load's seconds."""

import gzip
import itertools
import json
import math
import random
from dataclasses import replace
from unittest import mock

import pytest
from support import FIXTURES, FSID, drive, surveyed, volume

from cephra.model.failure import Failure
from cephra.node.ceph import rolling
from cephra.plan.cluster import upgrading
from cephra.run.measure import phases
from cephra.run.measure.faults import Victims
from cephra.run.measure.order import Second
from cephra.run.measure.rolling_restart import RollingRestart
from cephra.studies.failure.summary import format_wait
from cephra.tools.command import CommandError
from cephra.tools.results import Client, Flow

HOSTS = {"node1": ["osd.1"], "node2": ["osd.0"], "node3": ["osd.2"]}


class Replies:
    """Three hosts with one OSD each. The pool .mgr has size 3 and min_size 2, and the others 2 and 1."""

    def __init__(self):
        self.replies = json.loads(gzip.decompress((FIXTURES / "placement-replies.json.gz").read_bytes()))
        self.replies["orch upgrade status"] = None
        self.osdmap = self.replies["osd dump"]
        self.agrees = True

    def get(self, *words):
        return self.replies[" ".join(words)]

    def do(self, *words):
        assert words[:2] == ("osd", "ok-to-stop")
        if not self.agrees:
            raise CommandError("unsafe to stop osd(s) at this time")


@pytest.fixture
def ceph():
    return Replies()


def test_a_sound_cluster_has_no_obstacle_and_no_objection(ceph):
    assert (rolling.list_obstacles(ceph, HOSTS, ()), rolling.find_objection(ceph, ["osd.1"])) == ([], None)


def test_a_pool_without_a_copy_to_spare_is_named(ceph):
    ceph.osdmap["pools"][1]["min_size"] = 2
    expected = "pool cephra (size 2, min_size 2) would stop serving I/O during the restart of node1, node2, node3"
    assert rolling.list_obstacles(ceph, HOSTS, ()) == [expected]
    assert rolling.list_obstacles(ceph, HOSTS, ["cephra"]) == []


def test_two_copies_on_one_host_are_an_obstacle_for_that_host_alone(ceph):
    obstacles = rolling.list_obstacles(ceph, {"big": ["osd.0", "osd.1"], "small": ["osd.2"]}, ())
    assert len(obstacles) == len(ceph.osdmap["pools"])
    assert all(obstacle.endswith("the restart of big") for obstacle in obstacles)


def test_a_missing_shard_is_no_copy(ceph):
    (group,) = (group for group in ceph.get("pg dump pgs_brief")["pg_stats"] if group["pgid"] == "1.0")
    group["up"] = [0, 1, rolling.NO_OSD]
    (obstacle,) = rolling.list_obstacles(ceph, HOSTS, ())
    assert obstacle.startswith("pool .mgr") and obstacle.endswith("node1, node2")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda ceph: ceph.osdmap["flags_set"].append("noup"), "the cluster has noup set"),
        (lambda ceph: ceph.osdmap["osds"][2]["state"].append("noup"), "osd.2 has noup set"),
        (lambda ceph: ceph.osdmap["crush_node_flags"].update(node2=["noout", "nodown"]), "node2 has nodown set"),
        (lambda ceph: ceph.osdmap["osds"][2].update(up=0), "osd.2 must be up first"),
        (lambda ceph: ceph.replies.update({"orch upgrade status": {"in_progress": True}}), rolling.UPGRADING),
    ],
)
def test_flags_a_down_osd_and_an_upgrade_forbid_it_in_the_check_and_before_each_host(ceph, change, words):
    change(ceph)
    assert (rolling.list_obstacles(ceph, HOSTS, ()), rolling.find_objection(ceph, ["osd.1"])) == ([words], words)


@pytest.mark.parametrize(
    ("state", "may_stop"),
    [
        ("active+recovery_wait+degraded", True),
        ("activating", False),
        ("stale+active+clean", False),
        ("active+clean+wait", False),
        ("undersized+degraded+peered", False),
    ],
)
def test_every_placement_group_must_be_active_but_need_not_be_clean(ceph, state, may_stop):
    ceph.get("pg stat")["pg_summary"]["num_pg_by_state"].append({"name": state, "num": 2})
    expected = None if may_stop else "2 placement groups must become active first"
    assert rolling.find_objection(ceph, ["osd.1"]) == expected


def test_cephs_refusal_is_an_objection(ceph):
    ceph.agrees = False
    assert "unsafe to stop" in rolling.find_objection(ceph, ["osd.1"])


def make_seconds(slowest_s):
    """One I/O in each second, which took so long. None is a second without any."""
    seconds = []
    for at, latency_s in enumerate(slowest_s, 1):
        rates = {}
        if latency_s:
            histogram = {str(round(latency_s * 1e9)): 1}
            rates = {"write": {"iops": 1, "bytes_per_s": 4096, "lat_mean_s": latency_s, "histogram": histogram}}
        seconds.append(Second(at, at, rates))
    return seconds


def test_a_standstill_counts_as_a_pause_but_one_late_report_does_not():
    seconds = make_seconds([0.01, None, 0.02, None, None, None, 3.4, None, None])
    assert phases.list_longest_waits(seconds) == [0.01, None, 0.02, None, 2, 3, 3.4, None, 2]
    assert [format_wait(wait) for wait in (0.02, 3.4, 17.1)] == ["20 ms", "3.4 s", "17 s or more"]


def test_a_slow_io_that_no_second_has_is_noted():
    seconds = make_seconds([0.01, 0.02])
    slow, usual = ([Client("c", write=Flow(2, 8192, 2, 0.01, {ns: 1}))] for ns in (3 * 10**9, 21 * 10**6))
    assert phases.note_unplaced_wait(seconds, usual) == []
    assert "an I/O took 3,000 ms" in phases.note_unplaced_wait(seconds, slow)[0]


@pytest.mark.parametrize("seed", range(10))
def test_every_second_is_in_one_phase_and_the_slowest_io_in_its_own(seed):
    chance = random.Random(seed)
    latencies_s = [chance.randrange(1, 5000) / 1000 for _ in range(100)]
    names = ["before", *["degraded", "recovery"] * 10, "after"]
    spans = phases.make_spans(names, [0, *sorted(chance.uniform(0, 100) for _ in names[1:]), 100])
    by_phase = phases.split_into_phases(make_seconds(latencies_s), spans)
    assert sum(phase.seconds for phase in by_phase.values() if phase) == 100
    slowest_at = latencies_s.index(max(latencies_s)) + 1
    (name,) = (span.phase for span in spans if span.first < slowest_at <= span.last)
    assert by_phase[name].longest_wait_s == max(latencies_s)


class Rack:
    """Ten hosts of eight OSDs, which each take their own time to stop and to boot. Its PG states are 9 s old."""

    def __init__(self, chance):
        self.chance = chance
        self.now = 0
        self.hosts = [Victims(f"h{host}", [f"osd.{host * 8 + each}" for each in range(8)]) for host in range(10)]
        self.down_from = {}
        self.up_from = {}
        self.active_from = 0

    def list_down(self):
        return [name for name, since in self.down_from.items() if since <= self.now < self.up_from.get(name, math.inf)]

    def start_job(self, minion, call, deadline_s):
        names = call.arguments["names"]
        answer = None
        if call.function.endswith(".stop_osds"):
            assert not self.list_down() and self.now >= self.active_from, f"{minion} was stopped too early"
            self.down_from |= {name: self.now + self.chance.randint(1, 8) for name in names}
        elif call.function.endswith(".start_osds"):
            self.up_from |= {name: self.now + self.chance.randint(1, 60) for name in names}
            self.active_from = max(self.up_from.values()) + self.chance.randint(0, 30)
        elif max(self.up_from.values(), default=0) <= self.now - 9 < self.active_from:
            answer = "40 placement groups must become active first"
        return mock.Mock(is_over=True, fault=None, answer=answer)


@pytest.mark.parametrize("seed", range(3))
def test_of_ten_hosts_none_stops_before_the_last_is_up_and_active_however_old_cephs_answer(seed):
    rack = Rack(random.Random(seed))
    states = []
    context = mock.Mock(**{"clock.time": lambda: rack.now, "fleet.start": rack.start_job})
    observation = mock.Mock(context=context, telemetry=mock.Mock(cluster=states))
    (failure,) = Failure(stop="each_host").for_points(10)
    guard = mock.Mock(reason_to_stop=lambda start: None)
    hook = RollingRestart(observation, mock.Mock(runtime_s=10), failure, rack.hosts, 9, guard)
    for rack.now in itertools.count(1):
        states[:] = [{"time": rack.now, "down": rack.list_down(), "unclean": {}}]
        hook.tick()
        if hook.reason_to_stop(0) or hook.is_enough(Second(rack.now, rack.now, {})):
            break
    assert hook.check().passed, hook.check()
    assert [turn.host for turn in hook.sum_up(0).rolling.turns] == [host.minion for host in rack.hosts]


def test_other_failures_are_stored_without_the_keys_of_a_rolling_restart():
    (single,) = Failure(stop="host").for_points(20)
    (each,) = Failure(stop="each_host").for_points(20)
    assert each.as_json().keys() - single.as_json().keys() == {"hosts", "max_time_s"}
    assert (single.down_s, each.down_s, each.max_time_s) == (20, 0, 3600)


@pytest.mark.parametrize(("version", "lvm", "count"), [("18.2.7", False, 2), ("18.2.7", True, 1), ("20.2.4", False, 0)])
def test_the_check_warns_of_what_would_stall_an_upgrade(version, lvm, count):
    volumes = [volume("/dev/nvme0n1p1", role="data", lvm=lvm), volume("/dev/nvme0n1p2", role="db", lvm=lvm)]
    survey = surveyed(clusters=[FSID], sysctl_fault="exits with 1")
    survey.inventory["h2"]["drives"] = [drive(osd_of=FSID, volumes=volumes)]
    survey = replace(survey, ceph={"source": "cluster", "version": version, "key_type": 1, "unknown": []})
    warnings = list(upgrading.list_warnings(survey))
    assert len(warnings) == count
    assert all("separate DB on h2." in warning or "the OSDs on h1," in warning for warning in warnings)
