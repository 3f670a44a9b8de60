"""The outcome of `cephra check` as JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cephra.ra.sections.fields import CONTROL
from cephra.report.documents import what_changed
from cephra.stats import iterations
from cephra.verdicts.gate import REGRESSION, Checked, Outcome
from cephra.verdicts.verdict import MET, MISSED, UNJUDGED, combine_verdicts

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def as_junit(checked: Checked) -> str:
    """Return a test case for each rule and point, under a name that is the same in every run.

    GitLab shows nothing of a case that passes. So the doubts on one make a skipped case, whose text it shows.
    """
    cases = iterations.group_by(checked["outcomes"], lambda outcome: (outcome["rule"], outcome["case"]))
    counts = Counter(map(combine_verdicts, cases.values()))
    doubts_by_case = _collect_doubts(checked, cases.values())
    totals = {
        "tests": str(len(cases) + len(doubts_by_case)),
        "failures": str(counts[MISSED]),
        "errors": str(counts[UNJUDGED]),
    }

    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", {"name": "cephra", **totals, "skipped": str(len(doubts_by_case))})
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="run", value=checked["run"])
    if checked["baselines"]:
        SubElement(properties, "property", name="baselines", value=" ".join(checked["baselines"]))
    context = list(checked["notes"])
    if checked["what_changed"]:
        context = [*what_changed.list_lines(checked["what_changed"], with_figures=False), *context]
    for (rule, name), outcomes in cases.items():
        case = SubElement(suite, "testcase", classname=f"cephra.{rule}", name=name, time="0")
        _fill_case(case, outcomes, context if rule == REGRESSION else [])
    for name, doubts in doubts_by_case.items():
        case = SubElement(suite, "testcase", classname="cephra.doubt", name=name, time="0")
        SubElement(case, "skipped", message="; ".join(doubts)).text = "\n".join(doubts)
    indent(root)

    # XML has no way to write control characters, which a tool's error may hold.
    lines = [CONTROL.sub(" ", line) for line in tostring(root, "unicode").split("\n")]
    return "\n".join([DECLARATION, *lines]) + "\n"


def _collect_doubts(checked: Checked, cases: Iterable[Sequence[Outcome]]) -> dict[str, list[str]]:
    """Collect the doubts on the cases that pass, by their name, and the notes on the baseline."""
    doubts_by_case: dict[str, list[str]] = {}
    for outcomes in cases:
        doubts = _list_doubts(outcomes)
        if doubts and combine_verdicts(outcomes) == MET:
            known = doubts_by_case.setdefault(outcomes[0]["case"], [])
            known += [doubt for doubt in doubts if doubt not in known]
    if checked["notes"]:
        doubts_by_case["the baseline"] = checked["notes"]
    return doubts_by_case


def _list_doubts(outcomes: Sequence[Outcome]) -> list[str]:
    return list(dict.fromkeys(doubt for outcome in outcomes for doubt in outcome["doubts"]))


def _fill_case(case: Element, outcomes: Sequence[Outcome], context: Sequence[str]) -> None:
    """Fill in a case's outcomes. One that does not pass also gets its doubts, and the lines of `context`."""
    verdict = combine_verdicts(outcomes)
    if verdict != MET:
        texts = [outcome["text"] for outcome in outcomes if outcome["verdict"] == verdict]
        doubts = [f"Doubt: {doubt}" for doubt in _list_doubts(outcomes)]
        tag = "failure" if verdict == MISSED else "error"
        SubElement(case, tag, type=verdict, message="; ".join(texts)).text = "\n".join([*texts, *doubts, *context])
    log = []
    for outcome in outcomes:
        details = "; ".join([outcome["text"], *outcome["doubts"]])
        log.append(f"{outcome['verdict']}: {details}")
    SubElement(case, "system-out").text = "\n".join(log)
