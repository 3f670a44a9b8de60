"""The report as one HTML file that needs nothing else."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from cephra import files
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.baselines import Group, rate_of
from cephra.node.sysfs import read
from cephra.ra.sections.design import OwnHardware
from cephra.ra.sections.site import Report
from cephra.report.anonymous.run import AnonymousRun
from cephra.report.html import charts, experiment_charts, rendering
from cephra.report.html.recent import Recent
from cephra.report.sections import efficiency, experiment, found, front, method, rack, studies, tables, tuning, why
from cephra.results import figures, record
from cephra.results.folder import Shown
from cephra.results.logo import Logo
from cephra.results.record import PAGE, Run
from cephra.units import time_text

REFRESH_S = 5
MOST_CHARTS = 40
LOG_LINES = 12

Data = TypeVar("Data")


class Publication(NamedTuple):
    """What a site says of its report, and of what its hardware costs."""

    report: Report
    logo: Logo | None
    hardware: OwnHardware

    @classmethod
    def of_run(cls, analysis: Analysis) -> Publication:
        hardware = analysis.setting("own_hardware", OwnHardware, OwnHardware())
        return cls(analysis.setting("report", Report, Report()), Logo.of_run(analysis.folder.folder), hardware)


class Page:
    """Can be rendered again and again while its run goes on, and then redraws only what changed."""

    def __init__(self, run: Run, publication: Publication | None = None) -> None:
        """By default, it is published as the run's own site had it."""
        self._run, self._publication = run, publication
        self._drawn: dict[str, tuple[object, Markup]] = {}
        self._recent: Recent | None = None
        self._analysed: tuple[object, Analysis] | None = None
        self._templates = rendering.templates()

    def write(self, path: Path | None = None) -> Path:
        files.write_text(path := path or self._run.folder / PAGE, self.render())
        return path

    def render(self) -> str:
        analysis = self.analysis()
        run = analysis.run
        workloads = [
            w
            for w in (() if "experiment" in run else analysis.workloads)
            if len(w.spots) + sum(len(c.spots) for c in w.paper) > 1
        ][:MOST_CHARTS]
        drawn = {w.name: self._chart(f"workload {w.name}", w, charts.of_workload) for w in workloads}
        slow = {finding["name"] for finding in run["findings"]}
        baselines = {
            name: self._chart(name, _spread(groups, slow), partial(charts.of_baseline, name=name))
            for name, groups in (("drives", analysis.drives), ("network", analysis.network))
            if any(len(group.results) > 1 for group in groups.values())
        }
        return self._templates.get_template("experiment.html" if "experiment" in run else "report.html").render(
            **(self._experiment(run) if "experiment" in run else {}),
            analysis=analysis,
            run=run,
            started=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run["started"])),
            took=run["ended"] and time_text(run["ended"] - run["started"]),
            studies=list(studies.sections(run)),
            study_charts=self._study_charts(run),
            alerts=studies.alerts(run),
            live=self._live(analysis) if run["status"] == "running" else None,
            charts=drawn,
            baselines=baselines,
            publication=self._publication or Publication.of_run(analysis),
            is_anonymous=isinstance(self._run, AnonymousRun),
            labels=figures.labels(run.get("labels", {})),
            front=front,
            rack=rack,
            method=method,
            efficiency=efficiency,
            tables=tables,
            tuning=tuning,
            found=found,
            why=why,
            time_text=time_text,
            options=figures.options,
        )

    def _experiment(self, run: Shown) -> dict[str, object]:
        judged = run["experiment"]
        return {
            "words": experiment,
            "changes": self._chart("changes", judged, experiment_charts.of_changes),
            "rounds": self._chart("rounds", run["points"], partial(experiment_charts.of_rounds, judged)),
        }

    def _study_charts(self, run: Shown) -> dict[str, Markup]:
        """By the title of their part."""
        searches = {each["name"]: each for each in run["searches"] if each["steps"]}
        failures = {studies.title(each, run["failures"]): each for each in run["failures"] if each["valid"]}
        return {
            **{
                name: self._chart(f"study {name}", each, charts.of_search)
                for name, each in list(searches.items())[:MOST_CHARTS]
            },
            **{
                name: self._chart(f"study {name}", each, charts.of_failure)
                for name, each in list(failures.items())[:MOST_CHARTS]
            },
        }

    def analysis(self) -> Analysis:
        """Results are replaced by renaming, which their folder's time shows."""
        paths = (self._run.folder / name for name in ("run.json", "plan.json", "results"))
        state = self._run.is_held(), [path.stat().st_mtime_ns for path in paths if path.exists()]
        if not self._analysed or self._analysed[0] != state:
            self._analysed = state, Analysis(self._run)
        return self._analysed[1]

    def _chart(self, name: str, data: Data, draw: Callable[[Data], Markup]) -> Markup:
        if name not in self._drawn or self._drawn[name][0] != data:
            self._drawn[name] = data, draw(data)
        return self._drawn[name][1]

    def _live(self, analysis: Analysis) -> dict[str, object]:
        self._recent = self._recent or Recent(self._run.folder, analysis.rig.osd_hosts)
        series = self._recent.series()
        return {
            "refresh_s": REFRESH_S,
            "at": time.strftime("%H:%M:%S UTC", time.gmtime()),
            "status": read(self._run.folder / record.PROGRESS_STATUS),
            "log": "\n".join(read(self._run.folder / record.PROGRESS_LOG).splitlines()[-LOG_LINES:]),
            "chart": charts.of_time(series) if series else "",
        }


def _spread(groups: Mapping[str, Group], slow: set[str]) -> dict[str, list[tuple[float, bool]]]:
    medians = {name: group.median for name, group in groups.items()}
    return {
        name: [(rate_of(each) / medians[name], each["name"] in slow) for each in group.results]
        for name, group in list(groups.items())[:MOST_CHARTS]
    }
