import errno
import gzip
import json
import shutil
from dataclasses import replace

import made_up
import pytest
from support import FIXTURES, planned

from cephra import files
from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.paper import Deviation
from cephra.report import views
from cephra.results import documents, overview, record
from cephra.results.head import SlowPart, Spared
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.stats import doubts

SURVEY = made_up.surveyed()
PLANNED = planned(SURVEY, ra="micron-9300")
PLAN = PLANNED.as_json()
FROZEN = {
    "plan.json": PLAN,
    "settings.json": PLANNED.settings.model_dump(mode="json"),
    "inventory.json": {"roles": SURVEY.members, "hosts": SURVEY.inventory},
}


@pytest.fixture
def recorder(tmp_path):
    return Recorder.start(tmp_path / "20260101-000000-m", ra="micron-9300", started=0, frozen=FROZEN)


def point(iops, **changes):
    return documents.read_result(stored_point(iops, **changes), "a test")


def shown_text(recorder):
    return "\n".join(views.as_text(Analysis(recorder.run)))


def store(recorder, document):
    """Write a result as another release, or an editor, might have."""
    files.write_json(recorder.folder / "results/0000001-x.json", document)


def stored_point(iops, **changes):
    flow = {"iops": iops, "bytes_per_s": iops * 4096, "lat_mean_s": 0.001, "lat_p99_s": None}
    test = PLAN["points"][14]
    return {"kind": "ceph", **test, "valid": True, "problems": [], "notes": [], "read": flow, "write": None, **changes}


def test_a_run_whose_conductor_is_gone_reads_as_interrupted(recorder):
    assert Run(recorder.folder).status == "running"
    recorder._lock.close()
    assert Run(recorder.folder).status == "interrupted"


def test_names_cannot_leave_the_run_folder(recorder):
    stored = recorder.add(point(1, name="../../x"), {"../../y": "text"})
    assert (recorder.folder / stored.raw[0]).resolve().parents[1] == recorder.folder / "raw"


def test_a_newer_format_is_refused_by_name(recorder):
    (recorder.folder / "run.json").write_text(json.dumps({**recorder.run.stored("run.json"), "format": 2}))
    with pytest.raises(CephraError, match="has format 2"):
        recorder.run.as_json()


def test_runs_are_found_by_the_start_of_their_id(recorder, tmp_path):
    assert record.find(tmp_path, "2026").id == record.find(tmp_path, "latest").id == recorder.id
    with pytest.raises(CephraError, match="No runs"):
        record.find(tmp_path, "1999")


def test_two_runs_in_one_second_get_two_ids(recorder, tmp_path):
    assert record.make_id(tmp_path, "lab", 1767225600) == "20260101-000001-lab"


def test_the_table_averages_valid_iterations_and_sets_the_paper_beside_them(recorder):
    for result in (point(1_000_000), point(1_099_444), point(5, valid=False, problems=["osd.1 did not stay up"])):
        recorder.add(result, {})
    text = shown_text(recorder)
    assert "1,049,722" in text
    assert "2,099,444 IOPS  50.0%" in text
    assert "osd.1 did not stay up" in text


def test_the_paper_is_not_set_beside_another_test(recorder):
    recorder.add(point(1000, block_size=8192), {})
    assert "2,099,444" not in shown_text(recorder)


def test_only_the_last_attempt_stands(recorder):
    for attempt, result in enumerate((point(5, valid=False, problems=["fio was killed"]), point(1000)), 1):
        recorder.add(replace(result, attempt=attempt), {})
    shown = recorder.run.as_json()
    assert ([each["attempt"] for each in shown["points"]], [each["attempt"] for each in shown["retried"]]) == ([2], [1])
    assert "fio was killed" in shown_text(recorder)


def test_iterations_give_mean_spread_and_interval(recorder):
    for number, iops in enumerate((90, 100, 110), 1):
        recorder.add(point(iops, iteration=number, attempt=1), {})
    (summary,) = recorder.run.as_json()["summary"]
    # With two degrees of freedom, t is 4.303.
    expected = {"overall": 100, "mean": 100, "min": 90, "max": 110, "stdev": 10, "ci95": 4.303 * 10 / 3**0.5}
    assert summary["read"]["iops"] == pytest.approx(expected, rel=1e-3)
    assert (summary["iterations"], summary["read"]["lat_p99_s"], summary["write"]) == (3, None, None)
    assert "±24.8%" in shown_text(recorder)


def test_a_resumed_run_keeps_its_head_results_and_samples(recorder):
    recorder.add(point(1), {"out": "text"})
    recorder.add_samples("samples/1.jsonl.gz", [{"time": 1}])
    recorder.close("interrupted", "Ctrl-C")
    again = Recorder.reopen(recorder.folder)
    again.add(point(2), {})
    again.add_samples("samples/1.jsonl.gz", [{"time": 2}])
    assert [result.read["iops"] for result in again.run.results] == [1, 2]
    assert (again.head.status, again.head.error, again.head.ra) == ("running", None, "micron-9300")
    assert gzip.decompress((again.folder / "samples/1.jsonl.gz").read_bytes()) == b'{"time":1}\n{"time":2}\n'


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"clients": "ten"}, r"\$.clients"),
        ({"read": {"iops": None}}, r"\$.read.iops"),
        ({"read": {"iops": 1, "lat_mean_s": 1}}, "lacks `bytes_per_s`"),
        ({"kind": "network"}, "lacks `source`, `target`, `bits_per_s`"),
    ],
)
def test_a_damaged_result_is_refused_by_its_file_and_key(recorder, changes, said):
    store(recorder, stored_point(1, **changes))
    with pytest.raises(CephraError, match=f"results/0000001-x.json .*{said}"):
        recorder.run.as_json()


def test_a_damaged_head_is_refused_by_its_key_and_hides_no_other_run(recorder, tmp_path):
    head = {"format": 1, "status": "running", "ra": "m", "started": 0, "spared": [{"name": "a"}]}
    files.write_json(tmp_path / "20260102-000000-m/run.json", head)
    with pytest.raises(CephraError, match=r"run.json .* `iteration` - at `\$.spared\[0\]`"):
        record.find(tmp_path, "latest").as_json()
    assert [overview.describe_run(run)["status"] for run in record.newest_first(tmp_path)] == ["unreadable", "running"]


def test_keys_that_this_release_does_not_know_are_kept(recorder):
    store(recorder, stored_point(1, later={"a": 1}))
    assert recorder.run.as_json()["points"][0]["later"] == {"a": 1}


def test_iterations_that_ran_out_after_different_times_make_one_doubt():
    notes = ["ran out of objects after 0.4 of 4 s", "ran out of objects after 0.5 of 4 s", "osd.1 was scrubbed"]
    results = [point(1, tool="rados", mode="read", notes=[note]) for note in notes]
    assert doubts.list_doubts(results, []) == notes[1:]


def test_what_is_noted_in_the_head_is_read_back_and_noted_once(recorder):
    deviation = Deviation("os.mtu", "9000", "1500", "the switch")
    slow = SlowPart("drive", "a", "siblings", 0.5, "slow")
    for _ in range(2):
        recorder.deviate(deviation)
        recorder.add_slow_parts(slow)
        recorder.add_stages("check", "benchmark")
    recorder.set_spared([Spared("a", 2)])
    for head in (recorder.head, recorder.run.head):
        assert (head.deviations, head.findings) == ([deviation], [slow])
        assert (head.stages, head.spared) == (["check", "benchmark"], [Spared("a", 2)])


def test_a_study_cannot_overwrite_the_status_of_the_run(recorder):
    with pytest.raises(ValueError, match="`status` is a key of the run itself"):
        recorder.keep_study_result("status", "complete")


def test_a_resumed_run_does_not_reuse_the_number_of_output_that_a_crash_left(recorder):
    files.write_text(recorder.folder / "raw/0000007-x/out", "text")
    recorder.close("interrupted")
    assert Recorder.reopen(recorder.folder).add(point(1), {}).id.startswith("0000008-")


def test_a_full_disk_gives_up_the_reserve_for_the_point_at_hand(recorder, monkeypatch):
    write_json = files.write_json

    def write_unless_full(path, data):
        if (recorder.folder / ".reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_json(path, data)

    monkeypatch.setattr(files, "write_json", write_unless_full)
    stored = recorder.add(point(1), {})
    assert recorder.run.results == [stored]
    with pytest.raises(OSError, match="No space left"):
        recorder.require_room()


@pytest.mark.parametrize("thorough", [True, False])
@pytest.mark.parametrize("name", ["plan.json", "settings.json", "inventory.json"])
@pytest.mark.parametrize("content", [None, "", "{"])
def test_a_run_without_a_whole_plan_settings_or_inventory_is_not_listed_as_complete(tmp_path, name, content, thorough):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "1")
    assert overview.describe_run(Run(folder), thorough)["status"] == "complete"
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_text(content)
    listed = overview.describe_run(Run(folder), thorough)
    assert listed["status"] == "unreadable"
    assert name in listed["error"]
