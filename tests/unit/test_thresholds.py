"""A threshold passes only what the run shows."""

import copy
import random

import pytest
from recorded import Recorded
from support import planned

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.sections.acceptance import Threshold
from cephra.report.anonymous.files import hide_run
from cephra.stats import doubts, margin, noise, osd_cache
from cephra.tools.results import Client, Flow, combine
from cephra.verdicts import thresholds

MS = 1_000_000
MIB = 2**20
GIB = 2**30
UNJUDGED = "cannot be judged"


class Reads(Recorded):
    """The lab's healthy run, cut down to its point of small reads."""

    def __init__(self, folder):
        super().__init__("healthy", folder)
        self.point = next(each for each in self.results if each["kind"] == "ceph" and each["mode"] == "randread")
        self.results = [self.point]
        self.files["run.json"].pop("result_count", None)
        self.set_hits(0.0)

    def set_hits(self, share):
        for osds in self.parts("osds"):
            for osd in osds.values():
                osd["buffer_hits"] = share

    def drop_counters(self):
        self.evidence = {}
        self.point["evidence"] = None

    def measure(self, *histograms, keep=True):
        """Replace the point by one iteration for each histogram, all at the point's rate."""
        self.results = []
        for number, histogram in enumerate(histograms, 1):
            ios = sum(histogram.values())
            mean_s = sum(latency * count for latency, count in histogram.items()) / ios / 1e9
            read = combine([Client("c", read=Flow(ios, ios, 1, mean_s, histogram))], keep_histogram=keep)["read"]
            rates = {key: self.point["read"][key] for key in ("iops", "bytes_per_s")}
            self.results.append({**self.point, "iteration": number, "read": read | rates})

    def repeat(self, *rates):
        self.results = [copy.deepcopy(self.point) | {"iteration": number} for number in range(1, len(rates) + 1)]
        for result, iops in zip(self.results, rates, strict=True):
            result["read"]["iops"] = iops

    def judge(self, **limits):
        threshold = Threshold(workload=self.point["workload"], **limits)
        outcomes = thresholds.judge(Analysis(self.write()), [threshold], find_no_run)
        (outcome,) = [each for each in outcomes if each["point"] == self.point["name"]]
        return outcome["verdict"], outcome["text"]

    def find_cached(self):
        return self.write().cached_reads[self.point["name"]]


def find_no_run(name):
    raise CephraError(f"there is no run {name}")


@pytest.fixture
def reads(tmp_path):
    return Reads(tmp_path)


@pytest.mark.parametrize(
    ("slow", "keep", "verdict", "words"),
    [
        (1000, True, "missed", "is 50 ms"),
        (1000, False, "missed", "is 50 ms"),
        (150, True, UNJUDGED, "one iteration had 50 ms"),
        (150, False, UNJUDGED, "no histograms"),
    ],
)
def test_p99s_of_2_2_and_50_do_not_meet_20(reads, slow, keep, verdict, words):
    reads.measure({2 * MS: 10_000}, {2 * MS: 10_000}, {2 * MS: 10_000 - slow, 50 * MS: slow}, keep=keep)
    found, text = reads.judge(max_lat_p99_s="20ms")
    assert found == verdict and words in text


@pytest.mark.parametrize("keep", [True, False])
def test_steady_iterations_meet_a_limit_on_their_tail(reads, keep):
    reads.measure({17 * MS: 400}, {18 * MS: 400}, {17 * MS: 400}, keep=keep)
    assert reads.judge(max_lat_p99_s="20ms")[0] == "met"


@pytest.mark.parametrize(
    ("histogram", "verdict"),
    [
        ({MS: 500}, UNJUDGED),
        ({MS: 499, 90 * MS: 1}, UNJUDGED),
        ({MS: 489, 90 * MS: 11}, "missed"),
        ({90 * MS: 4}, "missed"),
        ({MS: 100_000}, "met"),
    ],
)
def test_too_few_ios_show_a_miss_but_no_pass(reads, histogram, verdict):
    reads.measure(histogram)
    found, text = reads.judge(max_lat_p9999_s="20ms")
    assert found == verdict
    assert ("measure 200 times as long" in text) == (verdict == UNJUDGED)


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"checks": [{"name": "foreign_load", "passed": None, "detail": "other clients did much"}]}, "while they rest"),
        ({"checks": [{"name": "scrubbing", "passed": None, "detail": "scrubbing went on"}]}, "without scrubs"),
        ({"notes": ["the drives of node1 were not quiet after 60 s"]}, "`run.settle`"),
        ({"notes": ["OSDs were still deleting 3 placement groups"]}, "`run.settle`"),
    ],
)
def test_a_disturbed_point_can_miss_but_not_pass(reads, change, remedy):
    reads.point.update(change)
    for limit in ({"min_iops": 1}, {"max_lat_mean_s": "1s"}):
        verdict, text = reads.judge(**limit)
        assert verdict == UNJUDGED and remedy in text
    assert reads.judge(min_iops=10**9)[0] == "missed"


def test_a_note_that_flatters_nothing_leaves_a_pass(reads):
    reads.point["notes"] = ["a client took nearly all of its one core; use more clients at a lower depth"]
    assert reads.judge(min_iops=1)[0] == "met"


def test_a_latency_that_can_hide_a_stall_is_no_pass(reads):
    reads.point.update(rate_iops=100, latency_from="issue")
    assert "a stall may not show" in reads.judge(max_lat_mean_s="1s")[1]
    reads.point["latency_from"] = "due"
    assert reads.judge(max_lat_mean_s="1s")[0] == "met"


def test_a_rate_passes_only_by_what_came_from_the_drives(reads):
    reads.repeat(1000, 1000, 1000)
    reads.set_hits(0.6)
    assert reads.judge(min_iops=390)[0] == "met"
    verdict, text = reads.judge(min_iops=410)
    assert verdict == UNJUDGED and "60% of its reads came from a cache, and without that it may be 400 IOPS" in text
    assert reads.judge(min_iops=990, allow_cache=True)[0] == "met"
    assert reads.judge(min_iops=1010)[0] == "missed"
    reads.set_hits(0.08)
    assert reads.judge(min_iops=990)[0] == "met"


def test_a_latency_passes_only_if_the_reads_from_the_drives_keep_it(reads):
    reads.measure(*[{MS: 99_200, 30 * MS: 800}] * 2)
    assert reads.judge(max_lat_p99_s="20ms")[0] == reads.judge(max_lat_mean_s="2ms")[0] == "met"
    reads.set_hits(0.5)
    assert reads.judge(max_lat_p99_s="20ms")[0] == reads.judge(max_lat_mean_s="2ms")[0] == UNJUDGED
    assert reads.judge(max_lat_p99_s="40ms")[0] == reads.judge(max_lat_mean_s="3ms")[0] == "met"
    reads.set_hits(1.0)
    assert reads.judge(max_lat_p99_s="40ms")[0] == UNJUDGED


def test_what_never_reached_the_osds_came_from_a_cache(reads):
    reads.point["measured_s"] = reads.point["runtime_s"]
    for osds in reads.parts("osds"):
        for osd in osds.values():
            osd["read_bytes_per_s"] = reads.point["read"]["bytes_per_s"] / 15
    assert reads.find_cached() == (pytest.approx(0.8), True)


def test_without_the_osds_counters_the_drives_tell_and_then_the_model(reads):
    reads.drop_counters()
    reads.point["measured_s"] = reads.point["runtime_s"]
    rate = reads.point["read"]["bytes_per_s"]
    reads.point["use"] = {f"node{n}": {"cpu": 0.5, "drive_read_bytes_per_s": rate * 0.3} for n in (1, 2, 3)}
    assert reads.find_cached() == (pytest.approx(0.1), True)

    reads.point["use"] = {}
    reads.files["plan.json"]["config"] = {"osd": {"osd_memory_target": str(GIB)}}
    reads.files["plan.json"]["data"]["image_size"] = 512 * MIB
    assert reads.find_cached() == (0.25, False)
    assert doubts.FROM_CACHE in reads.write().summary[0].doubts
    reads.point["options"] = {"skew": "zipf:1.2"}
    assert reads.find_cached() == (1, False)


def test_damaged_evidence_shows_no_hits(reads):
    reads.set_hits("many")
    reads.point["use"] = {}
    assert not reads.find_cached().is_measured


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, 0.85 * 4 * GIB - 768 * MIB),
        ({"osd_memory_target": "1G"}, 128 * MIB),
        ({"osd_memory_target": "many"}, 0.85 * 4 * GIB - 768 * MIB),
        ({"bluestore_cache_autotune": "false"}, 0.06 * 3 * GIB),
        (
            {"bluestore_cache_autotune": "0", "bluestore_cache_size": "10G", "bluestore_cache_kv_ratio": "0.01"},
            5 * GIB,
        ),
        ({"bluestore_default_buffered_read": "false"}, 0),
    ],
)
def test_an_osd_caches_what_its_options_leave_for_data(options, size):
    assert osd_cache.size_data_cache(options) == pytest.approx(size, abs=1)


def test_the_plan_warns_by_the_osds_target_and_only_of_reads():
    def warnings(target, **client):
        config = {"osd": {"osd_memory_target": target}, "client": client}
        benchmark = {"images": {"size": "10GB"}, "only": ["4k-random-read", "4k-random-write"]}
        plan = planned(ra="micron-9300", benchmark=benchmark, ceph={"config": config})
        return [line for line in plan.advice if line.startswith("Caches")]

    (line,) = warnings("6GiB")
    assert line.startswith("Caches may flatter 4k-random-read: ") and "`benchmark.images.size`" in line
    assert not warnings("2GiB")
    assert not warnings("6GiB", rbd_read_from_replica_policy="balance")


def test_a_mean_within_the_noise_of_its_limit_is_no_pass(reads):
    reads.repeat(980, 1000, 1020)
    assert reads.judge(min_iops=960)[0] == "met"
    verdict, text = reads.judge(min_iops=980)
    assert verdict == UNJUDGED and "about 5 `benchmark.iterations`" in text
    assert "even 30 iterations" in reads.judge(min_iops=999)[1]
    assert reads.judge(min_iops=1001)[0] == "missed"


def test_a_rate_that_was_held_needs_no_margin(reads):
    reads.repeat(1000)
    assert reads.judge(min_iops=990)[0] == UNJUDGED
    reads.results[0].update(rate_iops=333, kept_up=True)
    assert reads.judge(min_iops=990)[0] == "met"


@pytest.mark.parametrize("iterations", [2, 3, 5])
def test_a_figure_that_is_truly_at_its_limit_passes_one_run_in_twenty(iterations):
    chance = random.Random(iterations)
    samples = [noise.make_sample("", [chance.gauss(1, 0.03) for _ in range(iterations)]) for _ in range(1000)]
    assert 30 <= sum(sample.level >= margin.compute_margin(sample) for sample in samples) <= 70


def test_a_histogram_survives_anonymity_and_a_damaged_one_is_named(reads):
    reads.measure({2 * MS: 10_000}, {2 * MS: 9_850, 50 * MS: 150})
    assert hide_run(reads.write()).open_run().summary[0].read["lat_p99_s"]["overall"] == 0.002
    reads.results[0]["read"]["lat_bins"] = "2000000=many"
    with pytest.raises(CephraError, match=r"`read\.lat_bins` is no histogram"):
        reads.write().require_sound()


def test_a_limit_that_is_left_empty_is_refused():
    with pytest.raises(CephraError, match=r"acceptance\.max_lat_p99_s: has no value"):
        planned(acceptance=[{"min_iops": 1, "Max_Lat_P99_s": None}])


def test_cached_reads_do_not_count_against_the_writes_beside_them(reads):
    reads.repeat(500, 500)
    for result in reads.results:
        result.update(mode="randrw", read_percent=50, write=dict(result["read"]))
    reads.set_hits(1.0)
    assert reads.judge(min_iops=490)[0] == "met"
    assert reads.judge(min_iops=510)[0] == UNJUDGED
    threshold = Threshold(workload=reads.point["workload"], queue_depth=1, max_lat_mean_s=1)
    outcomes = thresholds.judge(Analysis(reads.write()), [threshold], find_no_run)
    assert [each["verdict"] for each in outcomes] == [UNJUDGED, "met"]
