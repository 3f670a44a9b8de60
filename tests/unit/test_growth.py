"""What must stay small in a large cluster, and what must not be overlooked for it."""

import statistics
import types
from unittest import mock

import made_up
import pytest
from hypothesis import given
from hypothesis import strategies as st
from large_ceph import LargeCeph
from support import resolved

from cephra.diagnosis import baseline_findings
from cephra.node.ceph import counters
from cephra.ra import reading
from cephra.results import record
from cephra.run.baselines import drive_baseline

DEGRADED = "active+undersized+degraded"
SETTINGS = resolved()


def watched(pgs=262_144):
    ceph = LargeCeph(1000, pgs)
    with mock.patch("threading.Thread"):
        poll = counters.Counters(["cephra"])
    assert poll._state(ceph)["unclean"] == {}
    ceph.sent = ceph.mapped = 0
    return ceph, lambda: poll._state(ceph)


@pytest.mark.parametrize("pgs", [2048, 262_144])
@pytest.mark.parametrize("state", [DEGRADED, "active+clean+laggy", "stale+active+clean", "unknown", "active"])
@pytest.mark.parametrize("count", [1, 2048, 262_144])
def test_every_unclean_placement_group_is_counted_from_a_small_reply(pgs, state, count):
    ceph, poll = watched(pgs)
    ceph.change(unclean := {state: min(count, pgs)})
    assert poll()["unclean"] == {"cephra": unclean}
    assert ceph.sent < 8e6
    assert ceph.mapped == 0


@pytest.mark.parametrize(
    ("pgs", "others", "blamed"),
    [
        (2048, {DEGRADED: 50_000, "unknown": 1}, False),
        (4096, {DEGRADED: 2048}, False),
        (4096, {DEGRADED: 2049}, True),
        (4096, {"unknown": 1}, True),
    ],
)
def test_another_pools_trouble_counts_only_where_it_cannot_be_traced(pgs, others, blamed):
    ceph, poll = watched(pgs)
    ceph.change({}, of_others=others)
    assert poll()["unclean"] == {"cephra": others if blamed else {}}


def test_osds_are_followed_without_the_pools_and_the_pools_are_read_before_all_is_called_well():
    ceph, poll = watched()
    ceph.pool["pg_num_target"] += 4
    ceph.change({}, down=2)
    assert (poll()["down"], ceph.mapped) == (["osd.0", "osd.1"], 0)
    ceph.change({DEGRADED: 9})
    assert (poll()["down"], ceph.mapped) == ([], 0)
    ceph.change({})
    assert poll()["unclean"] == poll()["unclean"] == {"cephra": {"still to be split or merged": 4}}
    assert ceph.mapped == 262_144
    ceph.pool["pg_num_target"] -= 4
    ceph.change({})
    assert poll()["unclean"] == {}


@given(st.lists(st.integers(1, 20), min_size=2, max_size=12))
def test_a_drive_is_set_beside_the_median_of_the_others(rates):
    results = [{"kind": "drive", "name": n, "model": "Drive", "read": {"iops": iops}} for n, iops in enumerate(rates)]
    shares = {n: iops / statistics.median(rates[:n] + rates[n + 1 :]) for n, iops in enumerate(rates)}
    found = {finding["name"]: finding["share"] for finding in baseline_findings.of_drives(results, SETTINGS)}
    assert found == {n: share for n, share in shares.items() if share < baseline_findings.OF_SIBLINGS}


def test_recorded_baselines_are_copied_host_by_host_as_far_as_they_are_whole(tmp_path):
    survey = made_up.surveyed(3, 2)
    drives = [(host, drive) for host in survey.inventory for drive in survey.drives(host)]
    earlier = record.Recorder(tmp_path / "earlier", {"ra": "lab", "started": 0, "fsid": survey.fsid}, {})
    for test in ("read", "write"):
        for host, drive in drives:
            result = {"kind": "drive", "name": f"{test} {drive['id']}", "host": host, "drive": drive["id"]}
            last = earlier.add({**result, **made_up.GOOD}, {"fio.json": test})
    earlier.close("complete")
    (earlier.folder / last["raw"][0]).unlink()

    session = types.SimpleNamespace(runs=tmp_path, survey=survey, recorder=mock.Mock(), keep=mock.Mock())
    assert drive_baseline._reuse(session, drives) == 2
    kept = [[(result["host"], raw["fio.json"]) for result, raw in call.args] for call in session.keep.call_args_list]
    assert kept == [[(host, "read")] * 2 + [(host, "write")] * 2 for host in ("osd1", "osd2")]
    assert session.recorder.deviate.call_args.args[0]["reason"].endswith("baseline: osd3 osd3-0, osd3 osd3-1")


def test_a_file_is_parsed_once_until_it_changes(tmp_path):
    (path := tmp_path / "site.sls").write_text("cephra: {os: {mtu: 1500}}")
    with mock.patch("yaml.load", wraps=reading.yaml.load) as load:
        reading.read(path)["os"].clear()
        assert (reading.read(path), load.call_count) == ({"os": {"mtu": 1500}}, 1)
    path.write_text("cephra: {os: {mtu: 9000}}")
    assert reading.read(path) == {"os": {"mtu": 9000}}
