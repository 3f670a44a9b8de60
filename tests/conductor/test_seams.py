"""A load tool and a study are each one file and one line. docs/contributing.md shows these two."""

import re
from pathlib import Path

import pytest
from support import planned
from typer.testing import CliRunner

from cephra import drivers, studies
from cephra.cli import app
from cephra.errors import CephraError
from cephra.formats.export import load
from cephra.ra import declared
from cephra.ra.schema import Settings
from cephra.ra.sections.method import Benchmark
from cephra.ra.sections.workload import Workload
from cephra.report.text import plan_text
from cephra.workspace import TREE
from conductor import toy_study, toy_tool
from conductor.fleet import RBD, only

TOY = {"tool": "toy", "mode": "randread", "block_size": "4KiB", "clients": 3, "queue_depth": 2}


def toy_program(argv, ceph):
    seconds, depth = map(int, argv[1:])
    for _ in range(seconds):
        yield ""
        ceph.serve("cephra", "read", 500, 4096)
    return f"{seconds} {500 * seconds} {depth / 500}\n"


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(drivers.DRIVERS, "toy", toy_tool.Toy())


@pytest.fixture
def knees(monkeypatch):
    """Register the toy study. The schema takes the studies' keys when it is imported, so it is built anew here."""
    monkeypatch.setattr(studies, "STUDIES", [*studies.STUDIES, toy_study.KneeSearch()])
    declared.add_settings(Workload, [toy_study.LEAST_GAIN])
    rebuild_schema()
    yield
    del Workload.model_fields[toy_study.LEAST_GAIN.name]
    rebuild_schema()


def rebuild_schema():
    for section in (Workload, Benchmark, Settings):
        section.model_rebuild(force=True)


def reports(run):
    shown = CliRunner().invoke(app, ["show", run["folder"]], catch_exceptions=False).output
    return shown, Path(run["folder"], "report.html").read_text()


def test_a_new_tool_is_planned_run_and_reported(toy, fleet):
    plan = planned(ra="lab", **only(mine=TOY))
    assert ([point.ramp_s for point in plan.points], plan.data.raw_size) == ([0], 0)
    assert re.search(r"mine +toy +4 KiB", "\n".join(plan_text.format_plan(plan)))
    assert f"toy {plan.points[0].runtime_s} 2 >" in "".join(load.make_load_files(plan, ["a"]).values())

    fleet.programs["toy"] = toy_program
    fleet.succeeds("benchmark", only(mine=TOY))
    (point,) = (run := fleet.latest())["points"]
    assert (point["valid"], point["read"]["iops"], point["read"]["lat_mean_s"]) == (True, 1500, 0.004)
    assert {"in_flight", "counters"} <= {check["name"] for check in point["checks"] if check["passed"]}
    shown, page = reports(run)
    assert "1,500" in shown and "1,500" in page and "the toy reader" in page


def test_a_new_tool_that_prints_nonsense_gives_no_figure(toy, fleet):
    fleet.programs["toy"] = lambda argv, ceph: (text for text in ["no idea\n"])
    assert "toy's output is cut short or damaged" in fleet.fails("benchmark", only(mine=TOY))
    assert fleet.latest()["summary"] == []


@pytest.mark.parametrize(
    ("asked", "refusal"),
    [
        ({"mode": "write"}, "the toy reader has no mode write; use randread"),
        ({"ramp": "5s"}, "the toy reader has no ramp"),
        ({"rate_iops": 5}, "the toy reader cannot hold a rate"),
        ({"latency_limit": {"p99": "1ms"}}, "the toy reader gives no percentiles"),
        ({"tool": "tyo"}, "tool: should be 'rbd' or 'rados' or .* or 'toy'"),
    ],
)
def test_a_tool_is_not_asked_for_what_it_cannot_do(toy, asked, refusal):
    with pytest.raises(CephraError, match=refusal):
        planned(ra="lab", **only(mine={**TOY, **asked}))


def test_a_new_study_is_planned_by_its_own_setting(knees):
    plan = planned(ra="lab", **only(mine={**RBD, "Knee": "40%"}))
    (point,) = plan.points
    assert (point.name.endswith(" knee"), point.as_json()["knee"]) == (True, 40)
    assert plan.benchmark_s == 6 * (point.seconds + studies.OVERHEAD_S)
    with pytest.raises(CephraError, match=r"workloads\.mine\.knee: should be less than 100"):
        planned(ra="lab", **only(mine={**RBD, "knee": 140}))
    with pytest.raises(CephraError, match="`failure` and `knee` do not go together"):
        planned(ra="lab", **only(mine={**RBD, "knee": 40, "failure": {"stop": "osd"}}))


def test_a_new_study_is_run_resumed_and_reported(knees, fleet):
    settings = only(mine={**RBD, "knee": 40}, plain=RBD)
    fleet.at("cephra_load.run", fleet.ctrl_c, nth=5)
    fleet.fails("benchmark", settings)
    fleet.succeeds("benchmark", settings)
    (run,) = fleet.runs()
    depths = [(point["workload"], point["queue_depth"]) for point in run["points"]]
    assert depths == [("plain", 4), *(("mine", depth) for depth in (1, 2, 4, 8, 16))]
    (knee,) = run["knees"].values()
    assert (run["status"], knee) == ("complete", {"depth": 8, "iops": run["points"][-2]["write"]["iops"]})
    for text in reports(run):
        assert "Knees" in text and "depth 8" in text

    head = Path(run["folder"], "run.json")
    head.write_text(head.read_text().replace('"depth": 8', '"depth": "eight"'))
    with pytest.raises(CephraError, match=r"run.json is not as cephra writes it: in `knees`"):
        fleet.runs()


@pytest.mark.parametrize("module", [toy_tool, toy_study])
def test_the_manual_shows_the_code_that_is_tested(module):
    code = Path(module.__file__).read_text().partition('"""\n\n')[2]
    assert f"```python\n{code}```" in (TREE / "docs/contributing.md").read_text()
