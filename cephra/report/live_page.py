"""The page of a run that goes on, which is written again and again."""

from __future__ import annotations

from pathlib import Path

from markupsafe import Markup

from cephra import files
from cephra.blocks import Chart
from cephra.diagnosis.analysis import Analysis
from cephra.report import views
from cephra.report.progress import ProgressReader
from cephra.report.render import html
from cephra.results import record
from cephra.results.run import Run

WATCHED = ("run.json", "plan.json", "results")
"""What the analysis rests on. Results are replaced by renaming, which their folder's time shows."""


class LivePage:
    """Writes a run's page. It analyses the run again only if that has changed, and draws only the charts that have."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._progress_reader = ProgressReader(folder)
        self._analysis = Analysis(Run(folder))
        self._analysed_state: tuple[bool, list[int]] | None = None
        self._drawn: dict[str, tuple[Chart, Markup]] = {}

    def write(self) -> Path:
        """Write the page as the run is now, and return its path."""
        run = Run(self._folder)
        paths = [self._folder / name for name in WATCHED]
        state = (run.is_held(), [path.stat().st_mtime_ns for path in paths if path.exists()])
        if state != self._analysed_state:
            self._analysis = Analysis(run)
            self._analysed_state = state
        path = self._folder / record.PAGE
        files.write_text(path, views.as_html(self._analysis, progress_reader=self._progress_reader, draw=self._draw))
        return path

    def _draw(self, chart: Chart) -> Markup:
        if chart.name not in self._drawn or self._drawn[chart.name][0] != chart:
            self._drawn[chart.name] = (chart, html.draw_chart(chart))
        return self._drawn[chart.name][1]
