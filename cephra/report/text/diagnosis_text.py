"""A diagnosis, for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.findings import Finding
from cephra.report.sections import why
from cephra.report.text import layout

WIDTH = 118


def lines(analysis: Analysis) -> list[str]:
    found = analysis.diagnosis["findings"]
    is_sound = all(each["kind"] == "limit" for each in found) and (found or analysis.drives or analysis.network)
    text = ["No part stands out.", ""] if is_sound else []
    text += listed(found)
    for heading, table in (
        ("What was reached, and the most that each part would carry", why.ceilings(analysis)),
        ("Where the time of an I/O goes, at each workload's best", why.time_spent(analysis)),
    ):
        text += [heading, *layout.lines(table), ""] if table else []
    return [*text[:-1], *layout.listed("Not known", analysis.diagnosis["lacking"])]


def listed(findings: Sequence[Finding], most: int | None = None) -> list[str]:
    text = []
    for number, finding in enumerate(findings[:most], 1):
        text += [f"{number}. {why.heading(finding)}", f"   ({why.weight(finding)})"]
        for label, said in why.details(finding):
            text += textwrap.wrap(
                said, WIDTH, initial_indent=f"   {label + ':':12}", subsequent_indent=" " * 15, break_on_hyphens=False
            )
        text.append("")
    return text + (
        [f"`cephra diagnose` lists {len(findings) - most} more.", ""] if most and len(findings) > most else []
    )


def in_short(analysis: Analysis) -> list[str]:
    """For the end of an orchestration."""
    found = [each for each in analysis.diagnosis["findings"] if each["cause"] != "unclear"]
    said = [f"{why.heading(each)} ({each['sureness']})" for each in found[:3]]
    return layout.listed(f"Why (`cephra diagnose {analysis.run['id']}` has the evidence)", said)
