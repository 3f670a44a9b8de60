"""Ordinary files, each with its right value. `inputs` were written for this; real tools `printed` the others."""

import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, command, refused

from cephra.errors import CephraError
from cephra.formats.importers import kinds, site
from cephra.formats.readers import timing, tool_files
from cephra.formats.readers.measurement import Span
from cephra.formats.readers.parts import RATE_KEYS

MIB = 2**20


def read(pattern, **options):
    return tool_files.read(sorted(FIXTURES.glob(pattern)), **options)


def rates(reading):
    """For each part, its IOPS; or its Mb/s each way."""
    return [
        round(sum(part[way]["iops"] for way in ("read", "write") if part[way]))
        or tuple(part[key] and round(part[key] / 1e6) for key in RATE_KEYS)
        for part in reading["parts"]
    ]


def notes(reading):
    return " ".join(note for each in (reading, *reading["parts"]) for note in each["notes"])


FILES = [
    ("inputs/fio-cat-out-of-order.json", [48000, 9000], "not added up"),
    ("inputs/fio-cat-two-hosts.json", [10000], ""),
    ("inputs/fio-runs-apart/*", [12000, 30000], "not added up"),
    ("inputs/iperf3-runs-apart/*", [(9300, None), (9800, None)], "not added up"),
    ("inputs/fio-same-run-twice/*", [8000], "counts once"),
    ("inputs/iperf3-3.9-bidir.json", [(9400, 2100)], ""),
    ("inputs/iperf3-server-reverse.json", [(None, 9410)], "what it sent"),
    ("inputs/iperf3-server-udp-3.5.json", [(1000, None)], ""),
    ("inputs/fio-client-status-interval.json", [5000], ""),
    ("inputs/fio-2.21.json", [2560], ""),
    ("inputs/fio-wait-for.json", [6000, 2000], "not added up"),
    ("inputs/fio-new-group.json", [25000], ""),
    ("inputs/fio-fsync.json", [250], "each sync took 3.96 ms more, which the latencies leave out, so a durable"),
    ("inputs/fio-numjobs-grouped.json", [40000], ""),
    ("inputs/iperf3-server-log.json", [(9400, None), (4700, None)], ""),
    ("inputs/iperf3-json-stream.json", [(9350, None)], ""),
    ("inputs/fio-sorted-keys.json", [10000], ""),
    ("inputs/fio-with-trim-group.json", [15000], "discard: it did trims at 500 IOPS"),
    ("inputs/fio-text.txt", [20000], ""),
    ("inputs/iperf3-text.txt", [(9350, None)], ""),
    ("inputs/rbd-bench.txt", [5000], ""),
    ("inputs/osd-bench.json", [128], ""),
    ("inputs/rados-no-latency-line.txt", [150], "no latency"),
    ("inputs/rados-annotated.txt", [50], ""),
    ("printed/fio-stonewall.txt", [4000, 1000], "cannot be known"),
    ("printed/fio-terse-3.txt", [3999, 1000], "cannot be known"),
    ("printed/fio-terse-5.txt", [1999], ""),
    ("printed/fio-status.txt", [4000], ""),
    ("printed/iperf3-client.txt", [(201, None), (None, 101), (100, 100), (100, None), (None, 100), (100, None)], ""),
    (
        "printed/iperf3-server.txt",
        [(201, None), (None, 100), (100, 100), (100, None), (None, 100), (100, None)],
        "sent",
    ),
    ("printed/rbd-bench.txt", [3580, 1803], ""),
    ("printed/osd-bench.txt", [24453, 15857, 18065, 100], ""),
    ("printed/rados-show-time.txt", [1399], ""),
]


@pytest.mark.parametrize(("pattern", "expected", "note"), FILES)
def test_rates(pattern, expected, note):
    found = read(pattern)
    assert rates(found) == [pytest.approx(each, abs=3) if isinstance(each, int) else each for each in expected]
    assert note in notes(found)


@pytest.mark.parametrize(
    ("name", "way", "bytes_per_s", "lat_mean_s", "clients"),
    [
        ("inputs/fio-2.21.json", "write", 10 * MIB, 0.0125, 1),
        ("inputs/fio-client-status-interval.json", "read", 5000 * 4096, 0.0008, 1),
        ("inputs/fio-numjobs-grouped.json", "read", 40000 * 4096, 0.0032, 8),
        ("inputs/fio-sorted-keys.json", "read", 10000 * 4096, 0.0016, 1),
        ("inputs/fio-text.txt", "read", 20000 * 4096, 0.0016, 1),
        ("inputs/rbd-bench.txt", "write", 20_480_000, None, 1),
        ("inputs/osd-bench.json", "write", 512 * MIB, None, 1),
        ("inputs/rados-no-latency-line.txt", "write", 600 * MIB, None, 1),
        ("inputs/rados-annotated.txt", "write", 200 * MIB, 0.32, 1),
    ],
)
def test_throughput_latency_and_clients(name, way, bytes_per_s, lat_mean_s, clients):
    found = read(name)
    assert [found[way]["bytes_per_s"], found[way]["lat_mean_s"]] == pytest.approx([bytes_per_s, lat_mean_s])
    assert found["clients"] == clients and "too high" not in notes(found)


def test_fios_text_has_percentiles_jobs_and_syncs():
    first = read("printed/fio-stonewall.txt", part=1)
    assert (first["clients"], first["read"]["lat_p99_s"], first["read"]["lat_mean_s"]) == pytest.approx(
        (3, 510e-9, 363.06e-9)
    )
    assert read("printed/fio-status.txt")["clients"] == 4
    assert "each sync took 1.25 ms more" in notes(read("printed/fio-fsync.txt"))


def written(folder, *texts):
    for number, text in enumerate(texts):
        (folder / str(number)).write_text(text, newline="")
    return [folder / str(number) for number in range(len(texts))]


def test_fio_2s_text_counts_in_binary_units(tmp_path):
    text = (
        "j: (groupid=0, jobs=1): err= 0: pid=7: Mon Mar 29 20:30:07 2021\n"
        "  read : io=600.0MB, bw=10240KB/s, iops=2560, runt= 60000msec\n"
        "     lat (msec): min=7, max=31, avg= 9.50, stdev= 2.03\n"
        "     issued    : total=r=153600/w=0/d=0, short=r=0/w=0/d=0\nRun status group 0 (all jobs):\n"
    )
    found = tool_files.read(written(tmp_path, text))["read"]
    assert (found["iops"], found["bytes_per_s"], found["lat_mean_s"]) == (2560, 10 * MIB, 0.0095)


def test_two_hosts_with_one_job_file_are_not_status_reports(tmp_path):
    first, second = re.split(r"(?m)^(?=\{)", (FIXTURES / "inputs/fio-cat-two-hosts.json").read_text())[1:]
    text = second.replace("lg2", "lg1").replace("1760000062", "1760000060") + first
    assert rates(tool_files.read(written(tmp_path, text))) == [10000]


def test_rados_logs_add_up_by_their_times_and_say_so_where_they_have_none(tmp_path):
    def log(writes, clock):
        stamp = f"2026-01-14T{clock}.500000+0000 min lat: 0.1 max lat: 0.9 avg lat: 0.3\n" if clock else ""
        summary = f"Total time run: 30.0\nTotal writes made: {writes}\nWrite size: 4096\nAverage Latency(s): 0.3\n"
        return f"{stamp}   20      16      1016      1000   200   200   0.3   0.3\n{summary}"

    def found(one, other, **options):
        return tool_files.read(written(tmp_path, log(300, one), log(600, other)), **options)

    assert (rates(found("10:00:20", "10:00:21")), notes(found("10:00:20", "10:00:21"))) == ([30], "")
    assert rates(found("11:00:20", "10:00:20")) == [20, 10]
    assert rates(found("11:00:20", "10:00:20", together=True)) == [30]
    assert rates(found(None, None)) == [30] and "cannot be known" in notes(found(None, None))
    assert rates(found(None, None, together=False)) == [10, 20]


def test_both_ends_of_one_iperf3_test_count_once_and_the_client_knows_more(tmp_path):
    server = json.loads((FIXTURES / "inputs/iperf3-server-reverse.json").read_text())
    client = json.loads(json.dumps(server).replace("accepted_connection", "connecting_to"))
    client["end"]["sum_received"]["bits_per_second"] = 9.3e9
    assert rates(tool_files.read(written(tmp_path, json.dumps(server), json.dumps(client)))) == [(None, 9300)]


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(1, 30)), min_size=1, max_size=8))
def test_what_is_added_up_overlapped_and_nothing_is_dropped(runs):
    spans = [Span(start, start + length) for start, length in runs]
    sets = timing.group_overlapping(spans, lambda span: span)
    assert sorted(span for each in sets for span in each) == sorted(spans)
    assert all(max(span.start for span in each) < min(span.end for span in each) for each in sets)


@pytest.mark.parametrize("pattern", [pattern for pattern, _, _ in FILES if "*" not in pattern])
def test_saved_on_windows_and_without_its_last_newline_it_reads_the_same(tmp_path, pattern):
    text = "\ufeff" + (FIXTURES / pattern).read_text().rstrip().replace("\n", "\r\n")
    assert tool_files.read(written(tmp_path, text))["parts"] == read(pattern)["parts"]


def imported(*paths):
    imports = kinds.read(paths)
    made = site.join_imports(imports)
    remarks = json.dumps([(each.left_out, each.differences) for each in imports.values()])
    return yaml.safe_load(made.text)["cephra"], remarks, made.to_add


def of_input(pattern):
    return imported(*sorted((FIXTURES / "inputs").glob(pattern)))


def test_an_unmanaged_spec_places_no_monitor():
    found, remarks, to_add = of_input("spec-mon-unmanaged.yaml")
    assert "mon" not in found["roles"] and "unmanaged" in to_add["roles.mon"] and "no such setting" not in remarks


def test_a_job_on_existing_volumes_does_not_tell_its_pool():
    found, remarks, to_add = of_input("cbt-existing-volumes.yaml")
    assert "pools" not in found and "1024" not in remarks and "may be erasure-coded" in to_add["pools.cephra"]


def test_a_curve_that_is_split_is_remarked_on():
    assert "curve and curve-2 and curve-3" in of_input("cbt-curve-split.yaml")[1]


def test_an_option_that_is_gone_is_left_out():
    found, remarks, _ = of_input("conf-gone-option.conf")
    assert found["ceph"]["config"] == {"osd": {"osd_max_write_size": 256}} and "osd_map_cache_bl_size" in remarks


def test_a_running_clusters_roles_come_from_its_hosts_and_specs(tmp_path):
    hosts = ["st1", "st2", "st3"]
    roles = {"mon": hosts, "osd": hosts, "mgr": hosts[:2]}
    assert of_input("orch-export/*")[0]["roles"] == roles
    table = (
        "HOST  ADDR       LABELS      STATUS\n"
        + "".join(f"{h}   192.0.2.1  rgw,mon\n" for h in hosts)
        + "3 hosts in cluster\n"
    )
    entries = json.dumps([{"addr": "192.0.2.1", "hostname": host, "labels": ["mon"], "status": ""} for host in hosts])
    for path in written(tmp_path, table, entries):
        assert imported(path, FIXTURES / "inputs/orch-export/services.yaml")[0]["roles"] == roles


def test_config_dump_as_a_table_and_as_json(tmp_path):
    found = of_input("config-dump.txt")[0]
    assert found["networks"] == {"public": "192.0.2.0/24"}
    assert found["ceph"]["config"] == {"osd": {"osd_memory_target": 6442450944}, "client": {"rbd_cache": False}}
    rows = [
        ("osd", "host:st1", "osd_memory_target", "5"),
        ("osd.0", "", "osd_mclock_max_capacity_iops_ssd", "8569.7"),
        ("mgr", "", "mgr/dashboard/GRAFANA_API_PASSWORD", "canary"),
        ("osd", "", "bluestore_rocksdb_options_annex", "a=1, b=2"),
    ]
    table = "".join(f"{who}  {mask}  advanced  {name}  {value}   * \n" for who, mask, name, value in rows)
    entries = json.dumps([dict(zip(("section", "mask", "name", "value"), row, strict=True)) for row in rows])
    for path in written(tmp_path, table, entries):
        found, remarks, _ = imported(path)
        assert found["ceph"]["config"] == {"osd": {"bluestore_rocksdb_options_annex": "a=1, b=2"}}
        assert "canary" not in remarks and all(name in remarks for _, _, name, _ in rows[:3])


def test_a_mode_with_an_offset_is_refused_by_its_name():
    refused(
        command("cephra", "import", FIXTURES / "inputs/cbt-mode-with-offset.yaml"),
        "write:60k: its points are left out: cephra has no offset",
    )


@pytest.mark.parametrize("path", sorted((FIXTURES / "fuzzed").glob("*")), ids=lambda path: path.name)
def test_what_a_fuzzer_found_is_refused_or_read(path):
    try:
        found = tool_files.read([path]) if path.name.startswith("read") else imported(path)
    except CephraError as error:
        assert path.name in str(error)
    else:
        assert json.dumps(found, allow_nan=False)
