"""Weighs the signs that the rules find, and puts the findings in order of their cost."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TypedDict

from cephra.diagnosis import rules  # noqa: F401
from cephra.diagnosis.case import Case
from cephra.diagnosis.rule import RULES, Rule, Sign, Sureness
from cephra.plan.roles import in_order

UNKNOWN_COST = 0.1
"""Where a finding without an estimate stands among the others."""
OF_POINTS, OF_POINTS_IF_LASTING = 0.1, 0.5


class Finding(TypedDict):
    """docs/reference/diagnosis.md describes each key."""

    cause: str
    kind: Literal["fault", "limit"]
    summary: str
    where: list[str]
    part: str | None
    serial: str | None
    evidence: str
    figures: dict[str, float]
    cost: float | None
    workloads: list[str]
    sureness: Sureness
    advice: str
    test: str | None
    source: str | None


def faults(case: Case) -> list[Finding]:
    signs = {cause: [sign for look in rule.looks for sign in look(case)] for cause, rule in RULES.items()}
    standing = {
        cause: [s for group in _groups(own) if _holds(case, RULES[cause], group) for s in group]
        for cause, own in signs.items()
    }
    weighed = []
    for cause, rule in RULES.items():
        own = [sign for sign in signs[cause] if not _is_explained(rule, sign, standing)]
        groups = [group for group in _groups(own) if _holds(case, rule, group)]
        weighed += [(_weight(case, group), finding) for group, finding in _findings(case, rule, groups)]
    return [finding for _, finding in sorted(weighed, key=lambda pair: (pair[1]["sureness"] == "possible", -pair[0]))]


def _groups(signs: Sequence[Sign]) -> list[list[Sign]]:
    """By part. A drive with several OSDs is one part."""
    found: dict[object, list[Sign]] = {}
    for sign in signs:
        is_drive = (sign.part or "").startswith("drive /")
        found.setdefault((sign.where[:1], sign.part) if is_drive else sign.where, []).append(sign)
    return list(found.values())


def _points(signs: Sequence[Sign]) -> set[int]:
    return {sign.seen_in for sign in signs if sign.seen_in}


def _holds(case: Case, rule: Rule, signs: Sequence[Sign]) -> bool:
    """Any one point can be odd. A rule that reads the cause itself needs no second."""
    if any(sign.seen_in is None for sign in signs) or not (rule.test or rule.lasting):
        return True
    # A slow link shows only in large I/O, of which a plan may have one point.
    sizes = {True, False} if rule.lasting else {case.points[number - 1].is_large for number in _points(signs)}
    seen = [point for point in case.points if point.hosts and point.is_large in sizes]
    needed = math.ceil(len(seen) * (OF_POINTS_IF_LASTING if rule.lasting else OF_POINTS))
    count = len(_points(signs))
    return count >= min(max(needed, 2), len(seen)) or (not rule.lasting and any(map(_is_grave, signs)))


def _is_grave(sign: Sign) -> bool:
    return sign.is_plain and (sign.cost or 0) >= 0.3


def _is_explained(rule: Rule, sign: Sign, standing: Mapping[str, list[Sign]]) -> bool:
    causes = (*rule.always_yields_to, *(() if sign.is_plain else rule.yields_to))
    return any(not other.where or set(other.where) & set(sign.where) for cause in causes for other in standing[cause])


def _weight(case: Case, signs: Sequence[Sign]) -> float:
    """The mean cost over all points, so that what slows every workload stands before what slows one."""
    costs = {sign.seen_in: UNKNOWN_COST if sign.cost is None else sign.cost for sign in signs}
    return max(costs.pop(None, 0), sum(costs.values()) / max(len(case.points), 1))


def _findings(case: Case, rule: Rule, groups: Sequence[list[Sign]]) -> Iterator[tuple[list[Sign], Finding]]:
    """What all OSDs or all their hosts have, with no part of its own, is one finding about the cluster."""
    named = {name for group in groups for name in group[0].where}
    everywhere = named >= set(case.hardware.osd_hosts) and len(groups) > 1 and not any(g[0].part for g in groups)
    if everywhere and (len(groups) >= case.run["osds"] or not any(name.startswith("osd.") for name in named)):
        signs = [sign for group in groups for sign in group]
        finding = _finding(case, rule, signs)
        yield signs, {**finding, "where": [], "evidence": f"{finding['evidence']} The other hosts are alike."}
    else:
        yield from ((group, _finding(case, rule, group)) for group in groups)


def _finding(case: Case, rule: Rule, signs: Sequence[Sign]) -> Finding:
    results = {number: point.result for number, point in enumerate(case.points, 1)}
    of_points, of_run = [s for s in signs if s.seen_in], [s for s in signs if not s.seen_in]
    told = [max(own, key=lambda s: (s.cost or 0, s.gap.ratio if s.gap else 0)) for own in (of_points, of_run) if own]
    said = [f"In {results[s.seen_in]['name']}, {s.evidence}" if s.seen_in else _capital(s.evidence) for s in told]
    count, first = len(_points(signs)), told[0]
    said += [f"It shows in {count} of {len(results)} points"] if count and len(results) > 1 else []
    sureness: Sureness = "likely" if count > 1 or of_run or first.is_plain else "possible"
    sureness = "certain" if not rule.test or len(told) > 1 else sureness
    return {
        "cause": rule.cause,
        "kind": "fault",
        "summary": rule.summary,
        "where": _where(signs),
        "part": first.part,
        "serial": next((sign.serial for sign in signs if sign.serial), None),
        "evidence": ". ".join(said) + ".",
        "figures": _figures(first),
        "cost": None if first.cost is None else round(first.cost, 2),
        "workloads": list(dict.fromkeys(results[sign.seen_in]["workload"] for sign in signs if sign.seen_in)),
        "sureness": sureness,
        "advice": rule.advice.replace("osd.N", next((n for n in first.where if n.startswith("osd.")), "osd.N")),
        "test": None if sureness == "certain" else rule.test,
        "source": rule.source,
    }


def _capital(text: str) -> str:
    """The names of hosts, devices and programs stay as they are."""
    first = text.partition(" ")[0].rstrip(",")
    return text[0].upper() + text[1:] if first in ("a", "bare", "by", "it", "one", "the") else text


def _where(signs: Sequence[Sign]) -> list[str]:
    names = in_order(name for sign in signs for name in sign.where)
    return sorted(names, key=lambda name: name.startswith("osd."))


def _figures(sign: Sign) -> dict[str, float]:
    gap: Mapping[str, float] = {"value": sign.gap.value, "usual": sign.gap.usual} if sign.gap else {}
    return {**gap, **sign.figures}
