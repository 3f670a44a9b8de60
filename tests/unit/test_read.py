"""`cephra read`, on the lab's own fixtures and on other people's files where those are at hand."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, command, refused, succeeds

from cephra.errors import CephraError
from cephra.formats.readers import tool_files
from cephra.workspace import TREE

CORPUS = TREE.parent / "shared/corpus"
FIO, RADOS, IPERF = (FIXTURES / name for name in ("fio-rbd-mixed.json", "rados-write.txt", "iperf3-client.json"))
WITHOUT_RESULT = {
    "v3.41-rbd-missing-image.txt": "rbd_open failed",
    "v20-seq-no-data.txt": "Must write data",
    "v3.22-error-refused.json": "Connection refused",
}
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus beside the checkout")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read")

    def read(*texts, encoding="utf-8", **options):
        paths = [folder / f"{number}.out" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes((text if isinstance(text, str) else json.dumps(text)).encode(encoding))
        return tool_files.read(paths, **options)

    return read


def fio_document(*jobs, **top):
    document = json.loads(FIO.read_text())
    return {**document, "jobs": [{**document["jobs"][0], **changes} for changes in jobs], **top}


def test_files_merge_as_concurrent_clients(tmp_path):
    (other := tmp_path / "other.json").write_text(FIO.read_text().replace('"jobname" : "', '"jobname" : "other '))
    one, two = (json.loads(succeeds(command("cephra", "read", *paths, "--json"))) for paths in ([FIO], [FIO, other]))
    assert two["read"] == pytest.approx(
        {**one["read"], **{k: 2 * one["read"][k] for k in ("ios", "iops", "bytes_per_s")}}
    )
    shown = succeeds(command("cephra", "read", FIO))
    assert shown.startswith("Not judged: 1 measurement of fio,") and "p99.99" in shown
    refused(command("cephra", "read", "absent.json"), "absent.json: No such file")


@pytest.mark.parametrize("path", [FIO, RADOS, IPERF])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, path, encoding):
    text = path.read_text()
    assert read(text.replace("\n", "\r\n"), encoding=encoding) == read(text)


@given(st.sampled_from([FIO, RADOS, IPERF]), st.floats(0, 1))
def test_a_file_cut_anywhere_gives_the_whole_result_or_none(read, path, share):
    text = path.read_text()
    try:
        cut = read(text[: int(len(text) * share**0.2)])
    except CephraError as error:
        assert "holds no result" in str(error)
    else:
        whole = read(text)
        if path == RADOS:  # people also keep only a summary's first lines
            latency = cut["write"]["lat_mean_s"] and pytest.approx(whole["write"]["lat_mean_s"], rel=0.1)
            cut, whole = cut["write"], {**whole["write"], "lat_mean_s": latency}
        assert cut == whole


@pytest.mark.parametrize("value", ["many", None, -1, math.nan, [1], {"a": 1}])
def test_a_damaged_figure_is_refused(read, value):
    document = fio_document({})
    document["jobs"][0]["read"]["io_bytes"] = value
    with pytest.raises(CephraError, match="damaged"):
        read(document)


def test_endless_nesting_and_a_huge_file_are_refused(read, tmp_path):
    with pytest.raises(CephraError, match="damaged"):
        read('{"fio version": ' + "[" * 10**6)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(2**40)
    with pytest.raises(CephraError, match="larger than 256 MiB"):
        tool_files.read([tmp_path / "huge"])


def test_groups_add_up_only_if_they_ran_together(read):
    single, start = read(fio_document({})), fio_document({})["jobs"][0]["job_start"]
    assert read(fio_document({}, {"groupid": 1}))["read"]["iops"] == 2 * single["read"]["iops"]
    walled = fio_document({}, {"groupid": 1, "job_start": start + 60_000})
    assert (read(walled)["read"], len(read(walled)["parts"])) == (None, 2)
    assert read(walled, part=2)["read"] == single["read"]


def test_appended_runs_are_parts_and_status_reports_are_not(read):
    at = fio_document({})["timestamp_ms"]
    for later_ms, count in ((1000, 1), (600_000, 2)):
        text = json.dumps(fio_document({})) + json.dumps(fio_document({}, timestamp_ms=at + later_ms))
        assert len(read(text)["parts"]) == count


def test_the_sum_row_of_client_mode_is_not_counted(read):
    document = fio_document({}, {}, {"jobname": "All clients"})
    document["client_stats"] = document.pop("jobs")
    assert read(document)["clients"] == 2


def test_a_reverse_test_is_not_taken_for_client_to_server(read):
    document = json.loads(IPERF.read_text())
    forward = read(document)["bits_per_s"]
    document["start"]["test_start"]["reverse"] = 1
    assert (read(document)["bits_per_s"], read(document)["reverse_bits_per_s"]) == (None, forward)


@needs_corpus
def test_every_file_of_the_corpus_is_read_or_explained():
    paths = [path for tool in ("fio", "rados-bench", "iperf3") for path in (CORPUS / tool).iterdir()]
    assert len(paths) > 20
    for path in paths:
        if path.name in WITHOUT_RESULT:
            with pytest.raises(CephraError, match=WITHOUT_RESULT[path.name]):
                tool_files.read([path])
        else:
            assert all(part["read"] or part["write"] or part["bits_per_s"] for part in tool_files.read([path])["parts"])


@needs_corpus
def test_fio_2_counts_in_kib_and_microseconds():
    path = CORPUS / "fio/pkb-hist.json"
    own, found = json.loads(path.read_text())["jobs"][0]["read"], tool_files.read([path])["read"]
    assert found["bytes_per_s"] == pytest.approx(own["bw"] * 1024, rel=1e-4)
    assert found["lat_mean_s"] == pytest.approx(own["lat"]["mean"] / 1e6)
    assert found["lat_p99_s"] == own["clat"]["percentile"]["99.000000"] / 1e6
