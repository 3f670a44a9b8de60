"""The outcome of `cephra check`: for a terminal, for a pull request, and as JUnit XML."""

from __future__ import annotations

from collections import Counter
from xml.etree import ElementTree

from cephra.diagnosis import caveats
from cephra.ra.sections.fields import CONTROL
from cephra.report.text import compare_text, export, layout
from cephra.results import iterations
from cephra.verdicts.gate import Checked
from cephra.verdicts.thresholds import MET, MISSED, UNJUDGED, overall, verdict_of

MOST_ROWS = 50
"""Of each table in a summary, as a comment on a pull request is limited to 65,536 characters."""
HEADINGS = {MET: "PASS", MISSED: "FAIL", UNJUDGED: "CANNOT BE JUDGED"}


def headline(found: Checked) -> str:
    counts = Counter(map(verdict_of, found["outcomes"]))
    against = f" against {found['against']}" if found["against"] else ""
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (MISSED, UNJUDGED, MET) if counts[verdict])
    return f"{HEADINGS[found['verdict']]}: run {found['run']}{against}: {tally}"


def _table(found: Checked, verdict: str) -> layout.Table:
    rows = [[each["rule"], each["text"]] for each in found["outcomes"] if verdict_of(each) == verdict]
    return layout.tabulate(("rule", "outcome"), rows, left=2)


def _doubts(found: Checked) -> list[str]:
    by_point = iterations.grouped(found["outcomes"], lambda each: each["point"] or "the run")
    doubts = {point: [doubt for each in own for doubt in each["doubts"]] for point, own in by_point.items()}
    return caveats.grouped_doubts(doubts)


def _settings(found: Checked) -> layout.Table:
    return compare_text.settings(found["settings"], ["before", "now"])


def lines(found: Checked) -> list[str]:
    """The verdict comes last, where a job's log ends."""
    text = []
    for heading, table in (
        ("Settings that differ", _settings(found)),
        *((verdict.capitalize(), _table(found, verdict)) for verdict in (MET, UNJUDGED, MISSED)),
    ):
        text += [heading, *layout.lines(table), ""] if table else []
    return [*text, *_doubts(found), headline(found)]


def as_markdown(found: Checked) -> str:
    blocks = [f"### {export.escaped(headline(found))}"]
    for heading, table in (
        *((verdict.capitalize(), _table(found, verdict)) for verdict in (MISSED, UNJUDGED)),
        ("Settings that differ", _settings(found)),
        ("Met", _table(found, MET)),
    ):
        if table:
            shown = export.as_table(layout.Table(table.header, table.rows[:MOST_ROWS], table.left))
            more = f"\n\nand {len(table.rows) - MOST_ROWS} more" if len(table.rows) > MOST_ROWS else ""
            folded = f"<details><summary>{heading}</summary>\n\n{shown}{more}\n\n</details>"
            blocks.append(folded if heading == "Met" else f"**{heading}**\n\n{shown}{more}")
    return "\n\n".join([*blocks, *map(export.escaped, _doubts(found)[:MOST_ROWS])]) + "\n"


def as_junit(found: Checked) -> str:
    """A test case for each rule and point, under a name that is the same in every run."""
    cases = iterations.grouped(found["outcomes"], lambda each: (each["rule"], each["point"] or "the whole run"))
    counts = Counter(map(overall, cases.values()))
    totals = {"tests": str(len(cases)), "failures": str(counts[MISSED]), "errors": str(counts[UNJUDGED])}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", {"name": "cephra", **totals, "skipped": "0"})
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="run", value=found["run"])
    for (rule, point), own in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname=f"cephra.{rule}", name=point, time="0")
        if (verdict := overall(own)) != MET:
            said = "; ".join(each["text"] for each in own if verdict_of(each) == verdict)
            ElementTree.SubElement(
                case, "failure" if verdict == MISSED else "error", type=verdict, message=said
            ).text = said
        said = "\n".join(f"{verdict_of(each)}: {'; '.join([each['text'], *each['doubts']])}" for each in own)
        ElementTree.SubElement(case, "system-out").text = said
    ElementTree.indent(root)
    written = ElementTree.tostring(root, "unicode", xml_declaration=False)
    # XML has no way to write control characters, which a tool's error may hold.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + "".join(
        f"{CONTROL.sub(' ', line)}\n" for line in written.split("\n")
    )
