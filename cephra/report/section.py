"""What a section of a run's report is, and what it is given. `contents.py` lists the sections."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from cephra.blocks import Answer, Block
from cephra.diagnosis.analysis import Analysis
from cephra.model.hardware import OwnHardware
from cephra.ra.sections.site import Report as ReportSettings
from cephra.report import identifiers
from cephra.report.progress import Progress
from cephra.results.logo import Logo
from cephra.results.run import Run
from cephra.verdicts.answer import find_answer


class View(enum.Flag):
    """The places where a run is shown. Join several with `|`."""

    SHOW = enum.auto()
    """`cephra show` and `cephra watch`."""
    ORCHESTRATION = enum.auto()
    """The end of an orchestration's output."""
    ACCEPT = enum.auto()
    """The one page with which orch.accept ends."""
    DIAGNOSE = enum.auto()
    """`cephra diagnose`."""
    MARKDOWN = enum.auto()
    HTML = enum.auto()
    """The page, and the PDF that is made from it."""

    TERMINAL = SHOW | ORCHESTRATION
    DOCUMENTS = MARKDOWN | HTML


@dataclass(frozen=True)
class Publication:
    """What a site says of its report, and of what its hardware costs."""

    settings: ReportSettings
    logo: Logo | None
    hardware: OwnHardware


@dataclass(frozen=True)
class Report:
    """A run, and the way in which it is to be shown."""

    analysis: Analysis
    view: View
    other_publication: Publication | None = None
    """What `--site` gives, in place of what the run's own site had."""
    is_anonymous: bool = False
    progress: Progress | None = None
    """What the run is doing now. Only the page of a run that goes on has it."""

    @property
    def run(self) -> Run:
        return self.analysis.run

    @property
    def is_live(self) -> bool:
        """Whether this is the page of a run that goes on. It is drawn again and again, so it has no diagnosis."""
        return self.progress is not None

    @cached_property
    def answer(self) -> Answer:
        """The run's verdict in one line."""
        return find_answer(self.analysis)

    def spell_causes(self, text: str) -> str:
        """Put words in place of the identifiers of causes in a text of the diagnosis or of a verdict."""
        return identifiers.spell_causes(text, self.run)

    @cached_property
    def publication(self) -> Publication:
        if self.other_publication:
            return self.other_publication
        return Publication(
            self.run.setting("report", ReportSettings, ReportSettings()),
            Logo.read_from_run(self.run.folder),
            self.run.setting("own_hardware", OwnHardware, OwnHardware()),
        )


BuildBlocks = Callable[[Report], Iterable[Block]]


@dataclass(frozen=True)
class Section:
    """A function that gives the blocks of one part of the report, and the views that show them."""

    build: BuildBlocks
    views: View


def section(views: View) -> Callable[[BuildBlocks], Section]:
    """Make the decorated function a section, which these views show."""
    return lambda build: Section(build, views)
