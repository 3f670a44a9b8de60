"""The line of verdict that opens each report, and what else a reader of a page would stumble on."""

import json
import re

import pytest
import recorded
from browser import opened
from recorded import Recorded

from cephra.diagnosis import outliers
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.rules import load_rules
from cephra.report import identifiers, views
from cephra.report.anonymous.files import hide_run
from cephra.report.section import View
from cephra.verdicts.answer import find_answer

CACHE_WARNING = re.compile(r"(?i)caches(, which)? (will|may) flatter")
PASSED = {"passed": True, "parts": [], "unfinished": [], "tested": ["all"], "budget_s": 60}


@pytest.fixture
def healthy(tmp_path):
    """A healthy run of the lab, without the doubt that its data is cached."""
    run = Recorded("healthy", tmp_path)
    run.files["plan.json"]["advice"] = []
    for result in run.results:
        result["notes"] = []
    return run


def answer_of(run, **head):
    run.files["run.json"].update(head)
    return find_answer(Analysis(run.write()))


def threshold(verdict, doubts=()):
    text = f"a limit that is {verdict}"
    return {"threshold": 1, "point": None, "met": verdict == "met", "verdict": verdict, "doubts": doubts, "text": text}


def against(verdict):
    summary = f"The baseline is {verdict}." if verdict else ""
    return {"name": "x", "runs": ["old"], "min_effect": 0.05, "risk_share": 1, "verdict": verdict, "summary": summary}


def test_a_run_that_nothing_judges_names_its_limit_and_is_not_green(healthy):
    answer = answer_of(healthy)
    assert (answer.outlook, answer.reasons) == ("neutral", [])
    assert answer.text.startswith("No fault was found. The limit")
    assert answer.next_step.startswith("Make the load on other hosts.")


@pytest.mark.parametrize(
    ("cause", "outlook"), [("drives_full", "good"), ("too_few_ios", "neutral"), ("unclear", "open")]
)
def test_a_run_without_a_fault_is_green_only_if_the_cluster_itself_is_the_limit(healthy, cause, outlook):
    analysis = Analysis(healthy.write())
    for finding in analysis.diagnosis["findings"]:
        finding["cause"] = cause
    assert find_answer(analysis).outlook == outlook


def test_baselines_alone_say_what_they_tested_unless_a_part_is_slow(healthy):
    healthy.results = [result for result in healthy.results if result["kind"] != "ceph"]
    answer = answer_of(healthy, stages=["baseline"], result_count=len(healthy.results))
    assert answer.text == "No fault was found in 3 bare drives, 6 network paths and 3 OSDs. No load ran on Ceph."
    slow = {"kind": "drive", "name": "a", "against": "past", "share": 0.1, "text": "a is slow"}
    answer = answer_of(healthy, findings=[slow])
    assert (answer.outlook, answer.text) == ("open", "The baselines found 1 slow part.")


@pytest.mark.parametrize(
    ("override", "opening", "next_step"),
    [({"a": 1}, "Gain confirmed: +20.0% (+5.0% to", "tuned.sls"), (None, "No gain shown", "Keep the site's settings")],
)
def test_the_tuners_result_is_its_runs_answer(healthy, override, opening, next_step):
    confirmed = {"before": 10, "after": 12, "change": 0.2, "low": 0.05, "high": 0.3}
    tuning = {"goal": "iops", "workloads": {}, "limit": None, "verdict": "gain", "confirmed": confirmed}
    answer = answer_of(healthy, tuning={**tuning, "override": override})
    assert (answer.outlook, answer.text[: len(opening)]) == ("neutral", opening)
    assert next_step in answer.next_step


@pytest.mark.parametrize(
    ("head", "outlook", "opening"),
    [
        ({"acceptance": [threshold("met")]}, "good", "Accepted. Of 1 limit, 1 met."),
        ({"acceptance": [threshold("met", ["cached"])]}, "open", "Accepted, with doubts."),
        ({"acceptance": [threshold("met"), threshold("missed")]}, "bad", "Not accepted. Of 2 limits, 1 missed, 1 met."),
        ({"acceptance": [threshold("cannot be judged")]}, "open", "Not accepted: cannot be judged."),
        ({"against": against("met")}, "good", "The baseline is met."),
        ({"against": against("missed"), "acceptance": [threshold("met")]}, "bad", "The baseline is missed."),
        ({"against": against("cannot be judged"), "acceptance": [threshold("met")]}, "open", "The baseline is cannot"),
        ({"against": against(None)}, "open", "The run was not judged against its baseline."),
        ({"against": against("met"), "doubts": ["a neighbour"]}, "open", "The baseline is met."),
        ({"acceptance": [threshold("met")], "not_restored": ["noout"]}, "bad", "When this run ended, not all was"),
        ({"acceptance": [threshold("met")], "status": "failed", "error": "no space"}, "bad", "The run failed"),
        ({"against": against("met"), "status": "aborted"}, "open", "The run was aborted"),
        ({"acceptance": [threshold("met")], "result_count": 99}, "open", "The run cannot be judged, as it has lost"),
        ({"accepted": PASSED}, "good", "PASS: all that was tested is sound"),
        ({"accepted": PASSED, "result_count": 99}, "open", "The run cannot be judged, as it has lost"),
        ({"accepted": PASSED, "not_restored": ["noout"]}, "bad", "PASS"),
        ({"accepted": {**PASSED, "passed": False, "unfinished": ["a"]}}, "bad", "FAIL: not every test was finished"),
    ],
)
def test_only_a_pass_with_nothing_open_is_green(healthy, head, outlook, opening):
    answer = answer_of(healthy, **head)
    assert (answer.outlook, answer.text[: len(opening)]) == (outlook, opening)
    assert answer.next_step


@pytest.mark.parametrize(("status", "outlook"), [("HEALTH_WARN", "open"), ("HEALTH_ERR", "bad")])
def test_a_cluster_that_ends_unhealthy_is_not_green(healthy, status, outlook):
    check = {"severity": status, "summary": {"message": "1 osds down"}}
    healthy.files["run.json"]["cluster"]["health"] = {"status": status, "checks": {"OSD_DOWN": check}}
    answer = answer_of(healthy, acceptance=[threshold("met")])
    assert answer.outlook == outlook
    assert f"The cluster ended at {status} (OSD_DOWN)." in " ".join([answer.text, *answer.reasons])


def test_a_missing_measurement_is_not_green(healthy):
    last = [result for result in healthy.results if result["kind"] == "ceph"][-1]
    last.update(valid=False, problems=["it stalled"])
    answer = answer_of(healthy, acceptance=[threshold("met")])
    assert answer.outlook == "open"
    assert re.match(r"But: Only \d+ of \d+ planned measurements are valid", answer.reasons[0])


def test_no_fault_is_claimed_without_the_counters_to_find_one(healthy):
    healthy.evidence = {name: [] for name in healthy.evidence}
    answer = answer_of(healthy)
    assert (answer.outlook, answer.text) == ("open", "A fault may have gone unseen: 0 of 3 OSDs gave their counters.")


def test_damaged_evidence_leaves_the_terminal_its_figures(healthy):
    healthy.evidence = {name: [{"host": 7}] for name in healthy.evidence}
    lines = views.as_text(Analysis(healthy.write()))
    assert lines[2] == "Whether a part is at fault cannot be told."
    assert "Ceph" in lines


@pytest.mark.parametrize("name", [name for name in recorded.NAMES if name != "healthy"])
def test_a_recorded_fault_is_never_green_and_has_no_identifier_on_its_page(name, tmp_path):
    run = Recorded(name, tmp_path)
    run.files["run.json"]["acceptance"] = [threshold("met")]
    analysis = Analysis(run.write())
    answer = find_answer(analysis)
    assert answer.outlook in ("bad", "open")
    assert load_rules()[run.cause].summary in " ".join([answer.text, *answer.reasons])
    document = views.as_markdown(analysis).replace("\\_", "_").partition("## Invalid measurements")[0]
    assert not [cause for cause in load_rules() if "_" in cause and re.search(rf"(?<![\w.]){cause}\b", document)]
    assert "\\`" not in document


def test_a_costly_fault_comes_before_met_thresholds_and_dims_a_pass(tmp_path):
    run = Recorded("slow_drive", tmp_path)
    answer = answer_of(run, acceptance=[threshold("met")])
    assert answer.outlook == "bad"
    assert re.fullmatch(r".*: A drive is slower than it should be \(node\d, .*\)\. It costs .*% of .*", answer.text)
    assert "Also: Accepted. Of 1 limit, 1 met." in answer.reasons
    assert answer_of(run, accepted=PASSED).outlook == "open"


def test_each_view_has_the_answer_under_its_title(tmp_path):
    analysis = Analysis(Recorded("slow_drive", tmp_path).write())
    answer = find_answer(analysis)
    for view in (View.SHOW, View.ORCHESTRATION):
        lines = views.as_text(analysis, view)
        assert lines[2] == answer.text
        assert f"Next: {answer.next_step}" in lines[:8]
    assert f"**{answer.text}**" in views.as_markdown(analysis).partition("###")[0]


def test_a_failed_acceptance_lists_its_parts_once(healthy):
    parts = ["node1, link eth0: slow_link", "node2, link eth0: slow_link"]
    healthy.files["run.json"]["accepted"] = {**PASSED, "passed": False, "parts": parts}
    analysis = Analysis(healthy.write())
    shown = ["\n".join(views.as_text(analysis, view)) for view in (View.SHOW, View.ACCEPT)]
    assert all(text.startswith("FAIL: 2 parts to look at\nNext: ") for text in shown)
    for text in (*shown, views.as_markdown(analysis)):
        assert text.count("node2, link eth0") == text.count("node2, link eth0: slow link") == 1


def test_the_cache_warning_is_given_once(tmp_path):
    run = Recorded("healthy", tmp_path)
    for osds in run.parts("osds"):
        for osd in osds.values():
            osd["buffer_hits"] = 0.9
    doubt = run.write().summary[0].doubts[0]
    run.files["run.json"]["acceptance"] = [threshold("met", [doubt])] * 3
    analysis = Analysis(run.write())
    for text in (views.as_markdown(analysis), "\n".join(views.as_text(analysis))):
        assert len(CACHE_WARNING.findall(text)) == 1


def test_an_existing_cluster_without_an_ra_has_neither_its_title_nor_a_paper(healthy):
    healthy.files["run.json"]["ra"] = "neutral"
    healthy.files["plan.json"]["about"]["title"] = "Untuned Ceph"
    healthy.files["plan.json"]["existing"] = True
    document = views.as_markdown(Analysis(healthy.write()))
    assert document.startswith("# An existing Ceph cluster\n")
    assert "## Deviations from the defaults" in document
    assert not re.search("Untuned|paper", document)


def test_a_hosts_underscore_is_kept_and_hidden(tmp_path):
    run = Recorded("slow_drive", tmp_path)
    for part in ("files", "results", "evidence"):
        setattr(run, part, json.loads(re.sub(r"node(\d)", r"slow_store\1", json.dumps(getattr(run, part)))))
    stored = run.write()
    document = views.as_markdown(Analysis(stored))
    assert re.search(r"the limit is a fault: slow drive on slow\\_store\d", document)
    assert "slow store" not in document
    hidden = views.as_markdown(Analysis(hide_run(stored).open_run()), is_anonymous=True)
    assert not re.search(r"store\d", hidden)


def test_only_causes_are_spelt_out(healthy):
    healthy.files["plan.json"]["points"][0]["workload"] = "slow_osd"
    text = "See to slow_link. `too_few_pgs` on slow_osd, slow_drive.example and /x/slow_link; set `pg_num`: io_error"
    spelt = 'See to slow link. "too few PGs" on slow_osd, slow_drive.example and /x/slow_link; set `pg_num`: I/O error'
    assert identifiers.spell_causes(text, healthy.write()) == spelt


def mark_slow(tmp_path, is_slow):
    """Return the lines on a run with baselines in which these results are slow, each by two yardsticks."""
    run = Recorded("healthy", tmp_path)
    names = [result.name for result in run.write().results if is_slow(result)]
    run.files["run.json"]["findings"] = [
        {"kind": "any", "name": name, "against": "past", "share": share, "text": f"{name} reaches {share:.0%}"}
        for number, name in enumerate(names)
        for share in (0.5, 0.1 + number / 100)
    ]
    return names, outliers.describe_slow_parts(run.write())


def test_one_slow_drive_is_one_entry(tmp_path):
    names, (line,) = mark_slow(tmp_path, lambda result: result.kind in ("drive", "osd") and result.host == "node2")
    assert len(names) > 1
    assert re.fullmatch(rf"Slow in {len(names)} tests: the drive node2 \S+\. At worst, {names[0]} reaches 10%", line)


@pytest.mark.parametrize(("host", "part"), [("node2", "the paths of node2 (public)"), ("node", "every path (public)")])
def test_the_slow_paths_of_one_link_or_of_all_are_one_entry(tmp_path, host, part):
    names, (line,) = mark_slow(
        tmp_path, lambda result: result.kind == "network" and not result.together and host in result.name
    )
    assert line.startswith(f"Slow in {len(names)} tests: {part}. At worst, ")


def test_the_longest_answer_fits_the_first_screen_in_either_theme(tmp_path):
    run = Recorded("slow_drive", tmp_path)
    missed = {**threshold("missed"), "text": "a long name of a point, " * 20}
    run.files["run.json"].update(acceptance=[missed] * 33, not_restored=["an option `of Ceph` " * 40])
    with opened(views.write_page(Analysis(run.write()))) as page:
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            box = page.locator(".answer.bad").bounding_box()
            assert box["y"] + box["height"] < 800
            assert page.evaluate("document.documentElement.scrollWidth") == width
        assert "`" not in page.inner_text("body")

        def read_colours():
            pairs = [("body", "backgroundColor"), ("figure svg text", "fill"), ("figure svg rect", "fill")]
            return page.evaluate(
                "pairs => pairs.map(([e, p]) => getComputedStyle(document.querySelector(e))[p])", pairs
            )

        light = read_colours()
        page.emulate_media(color_scheme="dark")
        assert all(dark != before for dark, before in zip(read_colours(), light, strict=True))
        page.emulate_media(color_scheme="dark", media="print")
        assert read_colours() == light
