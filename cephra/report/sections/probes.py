"""The short tests that a run made after its points, and those that it left out."""

from __future__ import annotations

from cephra.blocks import Block, Bullets, Heading, under_heading
from cephra.diagnosis.probes.outcomes import ProbeEntry
from cephra.english import some_of, spell_identifier
from cephra.report.section import Report, View, section

SUBJECTS = {"link": "The link of {}", "osd": "The bench of {}", "depth": "The depth of {}"}
VERDICTS = {
    "slow": "is slow",
    "sound": "is as fast as it should be",
    "rises": "holds the figure back",
    "flat": "does not hold the figure back",
    "unclear": "gave no clear answer",
}


@section(View.DOCUMENTS | View.DIAGNOSE | View.ACCEPT)
def show_probes(report: Report) -> list[Block]:
    """Say what each probe found, and why any failed or was left out."""
    if report.is_live or not report.run.probes.probes:
        return []
    lines = []
    left_out: dict[tuple[str, str | None], list[str]] = {}
    for entry in report.analysis.diagnosis["probes"]:
        if entry["status"] == "left out":
            left_out.setdefault((entry["kind"], entry["reason"]), []).append(entry["subject"])
        else:
            lines.append(_describe_made(entry))
    for (kind, reason), subjects in left_out.items():
        lines.append(f"{SUBJECTS[kind].format(some_of(subjects))} was not probed: {reason}.")
    return under_heading(Heading("Probes after the points", 2), Bullets(lines))


def _describe_made(entry: ProbeEntry) -> str:
    subject = SUBJECTS[entry["kind"]].format(entry["subject"])
    if entry["verdict"] is None:
        return f"{subject} could not be probed: {entry['reason']}."
    line = f"{subject} {VERDICTS[entry['verdict']]}: {entry['evidence']}."
    if entry["causes"]:
        line += f" It was probed for {some_of([spell_identifier(cause) for cause in entry['causes']])}."
    return line
