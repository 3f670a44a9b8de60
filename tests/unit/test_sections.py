"""The one list of sections, the views that it makes, and the page of a run that goes on."""

import gzip
import json
import re
import shutil
import time

import pytest
from markupsafe import Markup
from recorded import Recorded
from support import FIXTURES

from cephra.blocks import Heading, Paragraph
from cephra.diagnosis.analysis import Analysis
from cephra.report import contents, views
from cephra.report.live_page import LivePage
from cephra.report.section import View, section
from cephra.results import record
from cephra.results.recorder import Recorder
from cephra.results.run import Run


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    return Analysis(Recorded("slow_drive", tmp_path_factory.mktemp("recorded")).write())


@pytest.fixture
def drawn(monkeypatch):
    """The charts that were drawn. matplotlib is left out, as it takes seconds."""
    charts = []
    monkeypatch.setattr("cephra.report.render.chart.draw_svg", lambda chart: charts.append(chart) or Markup())
    return charts


def test_a_new_section_is_in_the_views_that_it_names_and_in_the_contents(analysis, drawn, monkeypatch):
    @section(View.SHOW | View.DOCUMENTS)
    def show_size(report):
        return [Heading("Size"), Paragraph(f"<{report.run.plan.osds} OSDs>")]

    monkeypatch.setattr(contents, "SECTIONS", [*contents.SECTIONS, show_size])
    assert views.as_text(analysis)[-2:] == ["Size", "  <3 OSDs>"]
    assert views.as_markdown(analysis).endswith("## Size\n\n\\<3 OSDs\\>\n")
    page = views.as_html(analysis)
    assert '<h2 id="chapter1">Size</h2>\n<p>&lt;3 OSDs&gt;</p>' in page
    assert '<a href="#chapter1">Size</a>' in page
    assert "Size" not in views.as_text(analysis, View.DIAGNOSE)


def test_markdown_has_every_heading_of_the_page(analysis, drawn):
    in_markdown = re.findall(r"^###? (.*)", views.as_markdown(analysis), re.MULTILINE)
    on_page = re.findall(r"<h[23][^>]*>([^<]*)", views.as_html(analysis).replace("&#39;", "'"))
    on_page.remove("Contents")
    assert in_markdown == on_page
    assert {"Efficiency", "Method", "Bill of materials"} <= set(in_markdown)


def test_only_an_orchestration_ends_with_the_main_causes(analysis):
    shown = views.as_text(analysis, View.SHOW)
    ending = views.as_text(analysis, View.ORCHESTRATION)
    assert ending[: len(shown)] == shown
    assert ending[len(shown) + 1].startswith("Why (`cephra diagnose run`")


def test_the_terminal_needs_neither_inventory_nor_settings(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    whole = views.as_text(Analysis(Run(folder)))
    (folder / "inventory.json").unlink()
    (folder / "settings.json").unlink()
    shown = views.as_text(Analysis(Run(folder)))
    assert shown[2] == "Whether a part is at fault cannot be told." and "inventory.json" in shown[3]
    assert shown[shown.index("", 2) :] == whole[whole.index("", 2) :]


def test_a_running_runs_page_has_its_progress_and_redraws_only_what_changed(tmp_path, drawn):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    recorder = Recorder.reopen(folder)
    (folder / record.PROGRESS_STATUS).write_text("point 3 of <7>")
    (folder / "samples").mkdir()
    page = LivePage(folder)

    def add_sample(cpu):
        line = json.dumps({"time": int(time.time()) - cpu, "host": "node1", "cpu": cpu})
        with (folder / "samples/hosts.jsonl.gz").open("ab") as stream:
            stream.write(gzip.compress(f"{line}\n".encode()))

    add_sample(0.5)
    running = page.write().read_text()
    assert "point 3 of &lt;7&gt;" in running and 'http-equiv="refresh"' in running
    assert "What limits it" not in running
    assert len(drawn) > 1

    drawn.clear()
    add_sample(0.25)
    page.write()
    (live,) = drawn
    assert live.panels[0].marks[0].y == [50, 25]

    recorder.close("complete")
    ended = page.write().read_text()
    assert "What limits it" in ended and 'http-equiv="refresh"' not in ended
