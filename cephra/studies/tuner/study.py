"""The tuner as a study. Its search is in `search.py`, which only orch.tune loads, because numpy is slow to import."""

from __future__ import annotations

from cephra.blocks import Block, Paragraph, strong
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
        return section.show_tuning(tuning) if tuning else []

    def headline(self, run: RunResults) -> list[Block]:
        tuning = TUNING.read(run)
        return [Paragraph((strong(section.describe_verdict(tuning)),))] if tuning else []
