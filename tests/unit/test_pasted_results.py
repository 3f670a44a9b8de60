"""`cephra read` on pasted sessions, each with its right value.

The numbered files were written for this. Real fio and iperf 2 printed the others.
"""

import json

import pytest
from support import FIXTURES

from cephra.errors import CephraError
from cephra.formats.readers import tool_files
from cephra.formats.readers.parts import RATE_KEYS

PASTES = FIXTURES / "pastes"


def pasted(pattern):
    (path,) = PASTES.glob(f"{pattern}*")
    return path


def figures(reading):
    """For each part, its read and write IOPS; or its Mb/s each way."""
    found = []
    for part in reading["parts"]:
        if part["read"] or part["write"]:
            found.append(tuple(part[way] and round(part[way]["iops"]) for way in ("read", "write")))
        else:
            found.append(tuple(part[key] and round(part[key] / 1e6) for key in RATE_KEYS))
    return found


@pytest.fixture
def read(tmp_path):
    def read(*texts, **options):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return tool_files.read(paths, **options)

    return read


def rados(count, way="write", size=4096):
    return f"Total time run: 10\nTotal {way}s made: {count}\n{way.title()} size: {size}\nAverage Latency(s): 0.25\n"


def fio_job(iops, clock, pid=7, ms=60000, name="db", jobs=1):
    return (
        f"{name}: (groupid=0, jobs={jobs}): err= 0: pid={pid}: Wed Apr  1 {clock} 2026\n"
        f"  write: IOPS={iops}, BW=1MiB/s (1MB/s)({iops * ms * 4 // 1000}KiB/{ms}msec)\n"
    )


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("01", [(None, 6000), (None, 9000)]),
        ("02", [(None, 2000), (None, 5000)]),
        ("03", [(2500, None), (16000, None), (40000, None)]),
        ("04", [(23500, None), (None, 250)]),
        ("05", [(12000, None), (None, 3000)]),
        ("10", [(None, 7000)]),
        ("11", [(7000, 3000)]),
        ("12", [(9390, None)]),
        ("18", [(2400, None)]),
        ("fio-terse-numjobs", [(899, None)]),
        ("fio-three-formats", [(600, None), (None, 100)]),
        ("iperf2-client", [(106, None), (None, 32), (10, None), (22, 21), (22, None)]),
        ("iperf2-server", [(106, None), (None, 31), (22, 21), (22, None)]),
    ],
)
@pytest.mark.parametrize("together", [None, False])
def test_each_file_gives_its_right_value(name, expected, together):
    assert figures(tool_files.read([pasted(name)], together=together)) == expected


def test_a_quoted_output_keeps_its_latency_and_the_rest_of_the_mail_is_named():
    found = tool_files.read([pasted("10")])
    assert found["write"]["lat_mean_s"] == pytest.approx(0.00228)
    assert [each["lines"] for each in found["unused"]] == [[[1, 1]]]
    assert "line 1: text of no kind" in found["notes"][-1]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        (pasted("04"), ["iperf3", "write 4 MiB (rados)"]),
        (pasted("05"), ["reads 4 KiB (first)", "writes 4 KiB (second)"]),
        (pasted("18"), ["randread 4 KiB (probe)"]),
        (FIXTURES / "printed/fio-stonewall.txt", ["randrw 4 KiB + write 64 KiB (a)", "randread 4 KiB (c)"]),
        (FIXTURES / "printed/rbd-bench.txt", ["write 4 KiB (rbd bench)", "randrw 64 KiB (rbd bench)"]),
    ],
)
def test_a_part_is_named_by_its_pattern_and_block_size(path, names):
    assert [part["name"] for part in tool_files.read([path])["parts"]] == names


def test_only_the_command_tells_the_pattern_of_rados_reads(read):
    text = f"$ rados bench -p a 10 rand\n{rados(10, 'read')}# rados bench -p a 10 seq\n{rados(20, 'read')}"
    names = [part["name"] for part in read(f"{text}$ cat old.log\n{rados(30, 'read')}")["parts"]]
    assert names == ["randread 4 KiB (rados)", "read 4 KiB (rados)", "reads 4 KiB (rados)"]


def test_ceph_report_is_not_taken_for_iperf3():
    with pytest.raises(CephraError, match="`ceph report`; no command of cephra reads it"):
        tool_files.read([pasted("17")])


def test_hosts_add_up_only_by_their_times_or_on_request(read):
    timed = prefixed("a: ", fio_job(100, "10:00:00")) + prefixed("b: ", fio_job(200, "10:00:01"))
    assert [(part["hosts"], part["write"]["iops"]) for part in read(timed)["parts"]] == [(["a", "b"], 300)]
    untimed = prefixed("a: ", rados(100)) + prefixed("b: ", rados(100))
    assert figures(read(untimed)) == [(None, 10), (None, 10)]
    assert "--together adds them up" in " ".join(read(untimed)["notes"])
    assert figures(read(untimed, together=True)) == [(None, 20)]


def test_files_without_times_that_did_different_things_are_not_added_up(read):
    assert figures(read(rados(100), rados(200, size=2**22))) == [(None, 10), (None, 20)]


def test_a_loggers_times_are_not_taken_for_those_of_the_runs(read):
    buffered = prefixed("2026-04-01T10:00:00.000001+0000 ", rados(100) + rados(200))
    assert figures(read(buffered)) == [(None, 10), (None, 20)]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (fio_job(110, "10:00:30", ms=90000), [(None, 110)]),  # a status report
        (fio_job(110, "10:01:35", ms=90000), [(None, 100), (None, 110)]),  # a longer run in the next container
        (fio_job(110, "10:00:00", ms=60003), [(None, 210)]),  # a container on another host
    ],
)
def test_one_pid_is_one_run_only_if_the_times_fit(read, later, expected):
    assert figures(read(fio_job(100, "10:00:00") + later)) == expected


def test_the_sum_of_fios_servers_counts_where_some_of_them_are_missing(read):
    assert figures(tool_files.read([pasted("fio-two-servers")])) == [(399, None)]
    first, second = fio_job(100, "10:00:00"), fio_job(200, "10:00:00", pid=8)
    total = fio_job(300, "10:00:00", pid=0, name="All clients", jobs=2)
    for text in (first + second + total, second + total, total):
        assert figures(read(text)) == [(None, 300)]


def test_grepped_runs_stay_apart(read):
    lines = [fio_job(iops, "10:00:00").splitlines(keepends=True)[1] for iops in (100, 200)]
    assert figures(read("".join(lines))) == [(None, 100), (None, 200)]
    found = read(f"a.log:{lines[0]}b.log:{lines[1]}")
    assert [part["name"] for part in found["parts"]] == ["writes 4 KiB (fio on a.log)", "writes 4 KiB (fio on b.log)"]


def test_a_run_that_failed_is_named_beside_those_that_did_not(read):
    found = read(f"{rados(100)}hints = 1\nerror during benchmark: (28) No space left\n[osd]\nosd_secret = canary\n")
    assert figures(found) == [(None, 10)]
    failed, _, settings = found["unused"]
    assert failed["lines"] == [[5, 5]] and "no summary" in failed["reason"] and "No space left" in failed["reason"]
    assert settings["lines"] == [[7, 8]] and "`cephra import` takes that" in settings["reason"]
    assert "canary" not in json.dumps(found)


def test_a_summary_without_its_first_line_lends_nothing_to_the_one_before(read):
    without_latency, without_time = rados(100).rpartition("Average")[0], rados(200, "read").partition("\n")[2]
    found = read(without_latency + without_time)
    assert (found["write"]["lat_mean_s"], found["unused"][0]["lines"]) == (None, [[4, 6]])
    assert "lacks its first lines" in found["unused"][0]["reason"]


def test_a_line_that_a_mail_program_broke(read):
    assert figures(read(fio_job(100, "10:00:00").replace(" (1MB/s)", "\n(1MB/s)"))) == [(None, 100)]


@pytest.mark.parametrize("separator", [",", "\t", "; "])
def test_terse_lines_that_a_spreadsheet_saved(read, separator):
    text = pasted("03").read_text()
    assert read(text.replace(";", separator))["parts"] == read(text)["parts"]


def test_too_many_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr("cephra.formats.pastes.lines.MOST_LINES", 3)
    with pytest.raises(CephraError, match=r"0\.txt has more than 3 lines"):
        read(rados(100))


def test_an_interval_is_never_taken_for_a_whole_test(read):
    for first, second in (("0.0- 1.0", "1.0- 2.0"), ("0.00-1.00", "1.00-2.00")):
        with pytest.raises(CephraError, match="holds no result"):
            read("".join(f"[  3]  {times} sec  1.10 GBytes  9.42 Gbits/sec\n" for times in (first, second)))
