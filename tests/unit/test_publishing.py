"""The report as a document for others: its first page, efficiency, the PDF, and what is left out."""

import ctypes.util
import json
import os
import re
import shutil

import made_up
import pypdf
import pytest
from support import command, refused, succeeds

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.hardware import OwnHardware
from cephra.plan.build import build
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve
from cephra.ra.sections.acceptance import Threshold
from cephra.ra.sections.site import Report
from cephra.report.sections import efficiency, rack, reproduction
from cephra.results.logo import Logo
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.verdicts import thresholds

SHORT = {"only": ["4k-random-write"], "limits": {"points": 2}, "workloads": {"4k-random-write": {"runtime": "1m"}}}
SITE = """cephra:
  report: {title: Rack <7>, author: The storage team, logo: logo.svg, notes: "First.\\n\\nSecond, on osd3."}
  own_hardware: {rack_units: 2, watts: 800, cost: 25000, currency: EUR}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tuned = {"config": {"osd": {"osd_op_num_shards": 16}}}
    made = made_up.run(tmp_path_factory.mktemp("runs"), baselines=False, benchmark=SHORT, ceph=tuned)
    judged = thresholds.judge(Analysis(made), [Threshold(best=True, min_iops=500_000)], find_run=None)
    recorder = Recorder.reopen(made.folder)
    recorder.set_acceptance(judged)
    recorder.close("complete")
    return Run(made.folder)


def edit_copy(run, tmp_path, name, edit):
    """Return a copy of the run in which a function has changed one file's JSON."""
    folder = shutil.copytree(run.folder, tmp_path / run.id)
    document = json.loads((folder / name).read_text())
    edit(document)
    (folder / name).write_text(json.dumps(document))
    return Run(folder)


def test_the_pdf_has_the_answers_on_page_one(run, tmp_path):
    if not ctypes.util.find_library("pangoft2-1.0") and not os.environ.get("CI"):
        pytest.skip("needs Pango")
    (tmp_path / "site.sls").write_text(SITE)
    (tmp_path / "logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 3"><circle r="3"/></svg>'
    )
    options = ["--pdf", tmp_path / "paper.pdf", "--site", tmp_path / "site.sls"]
    document = pypdf.PdfReader(succeeds(command("cephra", "report", run.folder, *options)).strip())
    first, second, *rest = (" ".join(page.extract_text().split()) for page in document.pages)
    assert "Rack <7> The storage team" in first
    order = ["Not accepted", "at least 500,000", "Next:", "80 OSDs on 40 drives", "p99", "the limit is OSD CPU"]
    places = [first.index(words) for words in (*order, "What else to do", "Second, on osd3")]
    assert places == sorted(places)
    assert re.search(r"Contents.*Method[ .]*\d", second)
    text = " ".join([first, second, *rest])
    assert "Figure 2. 4k-random-write" in text and "1,000 EUR" in text
    assert not any(page.images for page in document.pages)
    refused(command("cephra", "report", run.folder, "--pdf", "a.pdf", "--format", "csv"), "neither --output nor")


def test_efficiency_divides_by_the_osd_hosts_parts(run, tmp_path):
    analysis = Analysis(run)
    best = analysis.headlines[0].ours
    own = OwnHardware(rack_units=2, watts=800, cost=25_000)

    def figures(table):
        return [float(cell.split()[0].replace(",", "")) for cell in table.rows[0][1:]]

    expected = [best.iops.mean / count for count in (4 * 48, 40, 40 * 12.8 / 2, 8, 3200, 100)]
    assert figures(efficiency.tabulate_per_unit(analysis, own)) == pytest.approx(expected, rel=0.005)
    for host in made_up.OSDS:
        best.use[host]["watts"] = 400
    assert figures(efficiency.tabulate_per_unit(analysis, own))[4] == pytest.approx(2 * expected[4], rel=0.005)
    amplification, _, _, years = figures(efficiency.tabulate_wear(analysis, own))
    assert (amplification, years) == pytest.approx((6, 144.8e15 * 40 / (6 * best.bytes_per_s) / 31_557_600), abs=0.05)
    other_model = edit_copy(
        run, tmp_path, "plan.json", lambda plan: plan["paper"]["hardware"].update(drive="Another 1")
    )
    analysis = Analysis(other_model)
    assert len(figures(efficiency.tabulate_wear(analysis, own))) == 3


def test_the_rack_is_drawn_and_counted_by_kinds_of_host(run):
    analysis = Analysis(run)
    assert [(kind.hosts, kind.title, dict(kind.links)) for kind in rack.draw_rack(analysis).groups] == [
        (count, title, {"public": "100 Gb/s"}) for count, title in ((4, "OSD"), (3, "monitor"), (10, "load"))
    ]
    assert ["OSD hosts", "drive", "Micron_9300_MADEUP, 12.8 TB, firmware 1", "40"] in rack.tabulate_materials(
        analysis
    ).rows


@pytest.mark.parametrize("name", ["micron-9300", "an-ra-of-the-users-own"])
def test_the_site_in_the_report_plans_the_same_run(run, name, tmp_path):
    renamed = edit_copy(run, tmp_path, "run.json", lambda head: head.update(ra=name))
    site = reading.parse(reproduction.write_site(renamed), "report")["cephra"]
    again = build(
        resolve(Layer("report", site | {"networks": {"public": "192.0.2.0/24"}})), made_up.surveyed()
    ).as_json()
    for key in ("points", "config", "pools", "os"):
        assert json.loads(json.dumps(again[key])) == run.stored("plan.json")[key]


def test_a_logo_that_cannot_be_shown_is_refused(tmp_path):
    (tmp_path / "large.png").write_bytes(bytes(2**20 + 1))
    (tmp_path / "secret.key").touch()
    for name, complaint in (("gone.png", "no file"), ("large.png", "at most 1 MiB"), ("secret.key", "PNG, JPEG")):
        with pytest.raises(CephraError, match=complaint):
            Logo.read_from_site(Report(logo=name), tmp_path)
