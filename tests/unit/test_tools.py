"""The fixtures are output of fio 3.39, Ceph 18.2.7 and iperf 3.18, captured in the lab."""

import itertools
import json
import math
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES

from cephra.tools import fio, iperf, rados
from cephra.tools.results import Client, Flow, NoResult, add_rates, combine, with_tails

FIO = (FIXTURES / "fio-rbd-mixed.json").read_text()
WRITE = (FIXTURES / "rados-write.txt").read_text()


def printed(text, label):
    return float(re.search(rf"{re.escape(label)}:\s+(\S+)", text)[1])


@pytest.mark.parametrize("way", ["read", "write"])
def test_one_fio_job_gives_fios_own_figures(way):
    own = json.loads(FIO)["jobs"][0][way]
    result = combine(fio.parse(f"a warning\n{FIO}a farewell\n"))[way]
    assert result["iops"] == pytest.approx(own["iops"])
    assert result["bytes_per_s"] == pytest.approx(own["bw_bytes"], abs=1)
    assert result["lat_mean_s"] == pytest.approx(own["lat_ns"]["mean"] / 1e9)
    assert result["lat_p99_s"] == own["lat_ns"]["percentile"]["99.000000"] / 1e9


@given(st.integers(0, len(FIO) - 3))
def test_fio_cut_short_is_no_result(length):
    with pytest.raises(NoResult):
        fio.parse(FIO[:length])


def test_a_failed_fio_job_is_no_result():
    with pytest.raises(NoResult, match="error 5"):
        fio.parse(FIO.replace('"error" : 0', '"error" : 5'))


def test_fios_live_rates_are_those_since_the_last_document():
    earlier = json.loads(FIO)
    final = json.loads(FIO)["jobs"][0]["read"]
    earlier["jobs"][0]["read"].update(total_ios=final["total_ios"] - 100, runtime=final["runtime"] - 500)
    reader = fio.Reader()
    for line in (json.dumps(earlier, indent=2) + "\n" + FIO).splitlines(keepends=True):
        reader.feed(line)
    assert reader.rates["read"]["iops"] == pytest.approx(200)
    assert reader.output() == FIO


def test_sequential_jobs_get_a_part_of_the_drive_each():
    argv = fio.build_for_drive(
        {"mode": "write", "block_size": 4096, "queue_depth": 1, "jobs": 3}, "/dev/a:b", 512, 2**20
    )
    assert {"--offset=512", "--size=348160", "--offset_increment=348160", r"--filename=/dev/a\:b"} <= set(argv)


@pytest.mark.parametrize(("name", "way"), [("rados-write.txt", "write"), ("rados-seq.txt", "read")])
def test_rados_bench_gives_its_own_figures(name, way):
    text = (FIXTURES / name).read_text()
    result = combine([rados.parse(text)])[way]
    assert result["bytes_per_s"] == pytest.approx(printed(text, "Bandwidth (MB/sec)") * 2**20, rel=1e-4)
    assert result["lat_mean_s"] == pytest.approx(printed(text, "Average Latency(s)"))
    assert result["lat_p99_s"] is None


def test_rados_bench_without_a_summary_is_no_result():
    with pytest.raises(NoResult):
        rados.parse(WRITE.partition("Total time run")[0])


def test_rados_live_rates_follow_its_lines():
    reader = rados.Reader({"mode": "write", "block_size": 2**20})
    line = next(line for line in WRITE.splitlines(keepends=True) if line.split()[0] == "1")
    reader.feed(line)
    assert reader.rates["write"]["iops"] == int(line.split()[3]) > 0


def test_iperf_gives_what_was_received():
    text = (FIXTURES / "iperf3-client.json").read_text()
    assert iperf.parse(text) == json.loads(text)["end"]["sum_received"]["bits_per_second"]
    with pytest.raises(NoResult, match="refused"):
        iperf.parse('{"end": {}, "error": "Connection refused"}')


@given(st.lists(st.lists(st.integers(1, 10**9), min_size=1, max_size=150), min_size=1, max_size=4))
def test_merged_clients_equal_all_their_io_taken_together(latencies):
    flows = [Flow(len(own), 4096 * len(own), 2, sum(own) / len(own) / 1e9, Counter(own)) for own in latencies]
    everything = sorted(latency for own in latencies for latency in own)
    merged = combine([Client("c", read=flow) for flow in flows])
    assert merged["write"] is None
    assert merged["read"]["iops"] == len(everything) / 2
    assert merged["read"]["lat_mean_s"] == pytest.approx(sum(everything) / len(everything) / 1e9)
    assert merged["read"]["lat_p99_s"] == everything[math.ceil(len(everything) * 99 / 100) - 1] / 1e9


def test_clients_that_end_apart_are_not_overstated():
    clients = [Client("a", read=Flow(100, 100, 1, 0.1)), Client("b", read=Flow(100, 100, 4, 0.1))]
    assert combine(clients, over_s=4)["read"]["iops"] == 50


@given(st.lists(st.integers(0, 3 * len(FIO)), max_size=8))
def test_fios_output_reads_the_same_in_any_pieces(cuts):
    text, reader = f"a warning\n{FIO}another\n{FIO}farewell", fio.Reader()
    for start, end in itertools.pairwise([0, *sorted(cuts), None]):
        reader.feed(text[start:end])
    assert reader.output() == f"a warning\nanother\n{FIO}farewell"


def test_a_rate_is_shared_between_reads_and_writes():
    test = {"mode": "randrw", "read_percent": 70, "block_size": 4096, "queue_depth": 1, "rate_iops": 200}
    assert "--rate_iops=140,60" in fio.build_for_images(test, "user", "pool", ["image"])


def test_the_live_tail_is_near_the_exact_one():
    reader = fio.Reader()
    reader.feed(FIO)
    live, exact = with_tails(add_rates([reader.rates] * 2))["read"], combine(fio.parse(FIO))["read"]
    assert live["lat_p99_s"] == pytest.approx(exact["lat_p99_s"], rel=0.07)
    assert "histogram" not in live
