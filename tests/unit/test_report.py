"""The analysis and the report, on the papers' tables and on a made-up run of Micron's size."""

import csv
import dataclasses
import json
import re
import runpy
import shutil
import sys

import made_up
import pytest
from browser import opened
from support import FIXTURES, command, planned, succeeds

from cephra.blocks import Chart, Panel, Series
from cephra.diagnosis import bottleneck, curves, hardware
from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.pool import Pool
from cephra.report import results_csv, views
from cephra.report.render.chart import draw_svg
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.workspace import TREE

MICRON = planned(ra="micron-9300")
PAPER = hardware.from_description(MICRON.settings.hardware, MICRON.pools)
HOSTILE = "<script>alert(1)</script> | =$x$ ディスク"


def curve(workload):
    (found,) = curves.from_paper(MICRON.published, workload)
    return found


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return made_up.run(tmp_path_factory.mktemp("runs"))


@pytest.mark.parametrize("workload", ["4k-random-read", "4k-random-write", "4k-random-70-30"])
def test_microns_small_blocks_are_limited_by_osd_cpu(workload):
    assert bottleneck.find_bottleneck(curve(workload), PAPER).part == "OSD CPU"


def test_microns_read_knee_is_at_depth_8_and_its_objects_fill_the_network():
    assert curve("4k-random-read").knee.test.queue_depth == 8
    assert "at or below the lightest" in curve("4k-random-write").describe_knee()
    assert bottleneck.find_bottleneck(curve("4m-object-sequential-read"), PAPER).part == "network"


def limit(workload, cpus=(0.3, 0.3), depths=None, **parts):
    own = dataclasses.replace(PAPER, **parts)
    use = {host: {"cpu": cpus[host not in own.osd_hosts]} for host in (*own.client_hosts, *own.osd_hosts)}
    points = [dataclasses.replace(point, use=use) for point in curve(workload).points[:depths]]
    return bottleneck.find_bottleneck(curves.Curve("", points), own).part


def test_each_part_can_be_the_limit_and_doubt_is_said():
    assert limit("4k-random-read", (0.3, 0.95)) == "client CPU"
    assert limit("4k-random-read", drive={("read", "iops"): 60_000}) == "drives"
    assert limit("4k-random-read", depths=2) == "too few I/Os in flight"
    assert limit("4k-random-read") == "unclear"  # its last doubling of the depth gained little
    assert limit("4k-random-read", (0.9, 0.95)) == "unclear"
    assert limit("4k-random-read", (0.95, 0.95), client_hosts=PAPER.osd_hosts) == "shared CPU"


def test_replication_counts():
    single = {"cephra": Pool(size=1)}
    one = {"links": {(host, "public"): 100e9 / 8 for host in PAPER.osd_hosts}}
    assert (limit("4m-object-write", **one), limit("4m-object-write", pools=single, **one)) == ("network", "unclear")
    assert limit("4m-object-write") == "unclear"  # the paper replicates on a link of its own
    slow = {"drive": {("write", "iops"): 25_000}}
    assert (limit("4k-random-write", **slow), limit("4k-random-write", pools=single, **slow)) == ("drives", "unclear")


def test_a_smaller_cluster_compares_per_host_and_per_drive(run):
    analysis = Analysis(run)
    vars(analysis)["hardware"] = dataclasses.replace(analysis.hardware, osd_hosts=made_up.OSDS[:2], drives=10)
    assert analysis.scale_shares(analysis.headlines[0]) == pytest.approx([0.93, 1.86, 3.72], rel=0.02)


def test_the_page_stands_alone_fits_its_width_and_keeps_text_as_text(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / run.id)
    for path in folder.glob("**/*.json"):
        path.write_text(path.read_text().replace("osd3", HOSTILE))
    with opened(views.write_page(Analysis(Run(folder)))) as page:
        text = page.inner_text("body")
        assert text.index("93% of the paper's 477,029 IOPS") < text.index("Deviations from the paper")
        assert f"{HOSTILE} /dev/nvme7n1 reaches" in text
        assert (page.locator("figure svg").count(), page.locator("script, meta[http-equiv=refresh]").count()) == (9, 0)
        assert page.evaluate("[...document.querySelectorAll('.wide')].every(e => e.scrollWidth <= e.clientWidth)")
    markdown = views.as_markdown(Analysis(Run(folder)))
    assert r"\<script\>alert(1)\</script\> \| =" in markdown
    assert "<script>" not in markdown


def test_csv_has_a_row_a_measurement_and_no_formula_or_invalid_figure(run, tmp_path):
    path = succeeds(command("cephra", "report", run.folder, "--format", "CSV", "--output", tmp_path)).strip()
    rows, shown = list(csv.DictReader((tmp_path / path).read_text().splitlines())), run.as_json()
    assert [float(row["write_iops"]) for row in rows if row["workload"] == "4k-random-write" and row["kind"] == "ceph"][
        :3
    ] == [point["write"]["iops"] for point in shown["points"][:3]]
    folder = shutil.copytree(run.folder, tmp_path / run.id)
    last_file = max(folder.glob("results/*"))
    last_file.write_text(json.dumps(json.loads(last_file.read_text()) | {"valid": False, "problems": ["=1+1"]}))
    *_, last = csv.DictReader(results_csv.as_csv(Run(folder)).splitlines())
    assert (last["valid"], last["read_iops"], last["problems"]) == ("false", "", "'=1+1")


def test_a_run_of_the_first_release_opens_whole(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    shown = json.loads(succeeds(command("cephra", "show", folder, "--json")))
    assert len(shown["drives"] + shown["network"] + shown["points"]) == len(list(folder.glob("results/*")))
    analysis = Analysis(Run(folder))
    assert analysis.headlines[0].ours.format_rate() in views.as_html(analysis)
    assert analysis.headlines[0].ours.format_rate() in views.as_markdown(analysis)


def test_the_committed_dashboards_are_current():
    if sys.version_info < (3, 11):
        pytest.skip("the Foundation SDK needs Python 3.11")
    built = runpy.run_path(str(TREE / "grafana/build.py"))["files"]()
    assert built == {path: path.read_text() for path in (TREE / "grafana/dashboards").iterdir()}, (
        "run `make dashboards`"
    )


@pytest.fixture
def stored(tmp_path):
    return Run(shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run"))


def test_a_tool_has_its_drivers_title_or_else_its_name(stored):
    for path in stored.folder.glob("results/*"):
        path.write_text(path.read_text().replace('"tool": "rados"', '"tool": "warp"'))
    page = views.as_html(Analysis(stored))
    assert "fio on RBD, randrw" in page
    assert "warp, write" in page


def test_a_conclusion_is_in_each_view_as_text(stored):
    found = {"study": "<Peaks>", "name": "peak", "text": "<b>at 8</b>", "header": ["depth"], "rows": [["8", "best"]]}
    recorder = Recorder.reopen(stored.folder)
    recorder.keep_study_result("conclusions", [found])
    recorder.close("complete")
    assert "<Peaks>\n  peak\n  <b>at 8</b>\n  depth\n  8      best" in "\n".join(views.as_text(Analysis(stored)))
    assert "## \\<Peaks\\>\n\n### peak\n\n\\<b\\>at 8" in views.as_markdown(Analysis(stored))
    assert "<p>&lt;b&gt;at 8&lt;/b&gt;</p>" in views.as_html(Analysis(stored))


@pytest.mark.parametrize(("name", "key"), [("plan", "layout"), ("settings", "networks"), ("inventory", "kernel")])
def test_a_file_that_lacks_a_key_is_named_with_it(stored, name, key):
    path = stored.folder / f"{name}.json"
    path.write_text(path.read_text().replace(f'"{key}"', '"gone"'))
    with pytest.raises(CephraError, match=f"{name}.json .*`{key}`"):
        views.as_markdown(Analysis(stored))


def test_a_point_of_a_chart_carries_its_name_as_text():
    svg = draw_svg(Chart("c", "c", [Panel("p", [Series([1, 2], [5, 9], names=["<b>", "second"])])]))
    circles = re.findall(r'<circle cx="([\d.]+)" cy="([\d.]+)"[^>]*><title>(.*?)</title>', svg)
    assert [name for _, _, name in circles] == ["&lt;b&gt;", "second"]
    dots = [(float(x), float(y)) for x, y in re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"', svg)]
    for x, y, _ in circles:
        assert any(abs(float(x) - dot_x) + abs(float(y) - dot_y) < 0.2 for dot_x, dot_y in dots)
