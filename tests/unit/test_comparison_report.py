"""The verdict, the text and the page of `cephra compare`."""

import json

import made_up
import pytest
from recorded import Recorded
from support import command, succeeds

from cephra.diagnosis.analysis import Analysis
from cephra.report.documents import comparison_report
from cephra.report.documents.comparison_answer import find_answer
from cephra.verdicts.compare import compare_runs


def recorded(folder, name, run_id, labels=None):
    run = Recorded(f"pairs/{name}", folder)
    run.folder = folder / run_id
    run.files["run.json"]["labels"] = labels or {}
    return run


def analyse(*runs):
    return [Analysis(run.write()) for run in runs]


def test_a_loss_of_93_percent_in_one_iteration_leads_with_the_slower_run_and_its_cause(tmp_path):
    comparison = compare_runs(analyse(recorded(tmp_path, "healthy", "a"), recorded(tmp_path, "qos_limit", "b")))
    first, second, *rest = comparison_report.as_text(comparison)
    assert first == "B is slower than A in all 3 workloads: up to -93% IOPS in small-reads."
    assert second.startswith("Next: ") and "`rbd_qos_iops_limit` of pool cephra" in second
    assert ["MiB/s", "-59.7%", "WORSE", "1,290", "520"] in [line.split()[3:8] for line in rest]
    assert not any("rbd_config_pool_override_update_timestamp" in line for line in rest)
    assert any("rbd_config_pool_override" in line for line in comparison_report.as_text(comparison, in_full=True))
    assert next(iter(comparison_report.as_json(comparison).items()))[1]["outlook"] == "bad"


def test_runs_without_a_common_point_say_so_in_a_few_lines(tmp_path):
    analyses = analyse(recorded(tmp_path, "healthy", "a"), recorded(tmp_path, "every_client", "b"))
    comparison = compare_runs(analyses)
    lines = comparison_report.as_text(comparison)
    assert lines[0].startswith("A and B have no valid point in common") and len(lines) < 20
    page = comparison_report.as_html(comparison, analyses)
    assert "<table" not in page and 'class="answer open"' in page


def test_a_gain_is_not_good_while_a_point_of_the_first_run_is_missing(tmp_path):
    slow = recorded(tmp_path, "qos_limit", "a")
    assert find_answer(compare_runs(analyse(slow, recorded(tmp_path, "healthy", "b")))).outlook == "good"
    partial = recorded(tmp_path, "healthy", "c")
    partial.results[1].update(valid=False, problems=["it stalled"])
    answer = find_answer(compare_runs(analyse(slow, partial)))
    assert (answer.outlook, answer.reasons) == (
        "open",
        ["B has no valid result for 1 point of A: large-reads clients=3 qd=4."],
    )


def test_of_three_runs_the_worst_gives_the_verdict(tmp_path):
    names = {"a": "healthy", "b": "healthy", "c": "two_drives"}
    answer = find_answer(compare_runs(analyse(*(recorded(tmp_path, name, run) for run, name in names.items()))))
    assert answer.text.startswith("C is slower than A") and "cephra diagnose c" in answer.next_step
    assert answer.reasons[0].startswith("Neither A nor B is shown to be slower")


@pytest.mark.parametrize(("smallest_effect", "words"), [(0.3, "A and B are alike"), (0.001, "could hide a change")])
def test_runs_are_alike_only_if_their_noise_can_hide_no_change_that_matters(tmp_path, smallest_effect, words):
    settings = {"baselines": False, "benchmark": {"only": ["4m-object-write"]}}
    runs = [Analysis(made_up.run(tmp_path, seed, **settings)) for seed in (1, 2)]
    assert words in find_answer(compare_runs(runs, smallest_effect)).text


def test_a_value_from_the_cluster_stays_text_in_the_page(tmp_path):
    later = recorded(tmp_path, "healthy", "b")
    later.files["makeup.json"][""]["facts"]["option mon motd"] = "<script>"
    analyses = analyse(recorded(tmp_path, "healthy", "a"), later)
    page = comparison_report.as_html(compare_runs(analyses), analyses)
    assert "<script>" not in page and page.count("&lt;script&gt;") == 2


def test_a_label_names_all_its_runs_but_the_one_that_is_compared(tmp_path):
    for number, name in enumerate(("healthy", "healthy", "qos_limit"), 1):
        recorded(tmp_path / "runs", name, f"2027010{number}-000000-lab", {"role": "baseline"}).write()
    found = json.loads(succeeds(command("cephra", "compare", "label:role=baseline", "latest", "--json", cwd=tmp_path)))
    assert found["baseline"] == ["20270102-000000-lab", "20270101-000000-lab"]
    assert found["changes"][0]["noise"]["baseline_runs"] == 2
    assert found["verdict"]["text"].startswith("B is slower than A")
