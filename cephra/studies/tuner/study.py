"""The tuner as a study. Its search is in `search.py`, which only orch.tune loads, because numpy is slow to import."""

from __future__ import annotations

from cephra.blocks import Answer, Block, Paragraph
from cephra.stats import rate
from cephra.studies.bench import RunResults
from cephra.studies.study import Study
from cephra.studies.tuner import section
from cephra.studies.tuner.result import TUNING


class TunerStudy(Study):
    """Searches for better settings. It is a step of its own, orch.tune, which calls `search.Tuner.run`."""

    result_key = TUNING
    varies_settings = True

    def chapters(self, run: RunResults) -> list[Block]:
        tuning = TUNING.read(run)
        return section.show_tuning(tuning, _name_operations(run)) if tuning else []

    def answer(self, run: RunResults) -> Answer | None:
        tuning = TUNING.read(run)
        return section.answer(tuning) if tuning else None

    def headline(self, run: RunResults) -> list[Block]:
        tuning = TUNING.read(run)
        return [Paragraph(section.describe_verdict(tuning, _name_operations(run)))] if tuning else []


def _name_operations(run: RunResults) -> str:
    return rate.name_operations(result.point for result in run.points)
