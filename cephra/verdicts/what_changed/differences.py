"""Finds the facts in which two runs differ. The same fact on many OSDs or hosts makes one difference."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cephra.plan.roles import sort_naturally
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.churn import is_churn, read_number
from cephra.verdicts.what_changed.topics import TOPICS, Facts, Holders, Topic
from cephra.verdicts.what_changed.types import Difference, Side, Unknown, ValueChange

PRESENCE = "presence"
"""The name of the difference that only one run has an OSD, a host or a drive."""
PRESENT = "present"
ABSENT = "absent"
CHURN = "it varies so much by itself"
IN_BASELINE = "another of the baseline's runs had it too"
MOST_LISTED_NUMBERS = 3

Recorded = Mapping[str, Mapping[str, str]]
"""The holders whose facts are known."""


class _Step(NamedTuple):
    """One holder's change. A holder that the other run lacks is compared with all its peers, so there may be more."""

    holder: str
    before: list[str]
    after: list[str]
    dismissed: str | None


def find_differences(before: Facts, after: Facts, other_baselines: Sequence[Facts] = ()) -> list[Difference]:
    """Find what differs among the facts that both runs have recorded."""
    is_rebuilt = _is_rebuilt(before, after)
    differences = []
    for topic in TOPICS:
        if topic not in before or topic not in after:
            continue
        others = [facts[topic] for facts in other_baselines if topic in facts]
        if topic.counts_holders:
            differences += _compare_presence(topic, before[topic], after[topic])
        are_renumbered = is_rebuilt and topic.holder == "OSD" and not topic.is_sparse
        differences += _compare_topic(topic, before[topic], after[topic], others, are_renumbered)
    return differences


def _is_rebuilt(before: Facts, after: Facts) -> bool:
    """Tell whether the runs have no OSD in common. An OSD's number then says nothing of its host or its drive."""
    old = _collect_uuids(before)
    new = _collect_uuids(after)
    if old and new:
        return old.isdisjoint(new)
    return before.get(topics.CLUSTER) != after.get(topics.CLUSTER)


def _collect_uuids(facts: Facts) -> set[str]:
    return {osd["uuid"] for osd in facts.get(topics.OSD_IDENTITY, {}).values() if osd and "uuid" in osd}


def _compare_presence(topic: Topic, before: Holders, after: Holders) -> list[Difference]:
    steps = [_Step(holder, [PRESENT], [ABSENT], None) for holder in before if holder not in after]
    steps += [_Step(holder, [ABSENT], [PRESENT], None) for holder in after if holder not in before]
    return _build_differences(topic, PRESENCE, steps, len(before | after))


def _compare_topic(
    topic: Topic, before: Holders, after: Holders, others: Sequence[Holders], are_renumbered: bool
) -> Iterator[Difference]:
    old = _select_recorded(topic, before, after)
    new = _select_recorded(topic, after, before)
    shared = [] if are_renumbered else [holder for holder in new if holder in old]
    newcomers = [holder for holder in new if holder not in before]
    names = dict.fromkeys(name for values in (*old.values(), *new.values()) for name in values)
    for name in names:
        steps = list(_compare_shared(topic, name, old, new, shared, others))
        if topic.has_peers and shared:
            steps += _compare_newcomers(topic, name, old, {holder: new[holder] for holder in newcomers})
        elif topic.has_peers:
            steps += _compare_as_wholes(topic, name, old, new)
        yield from _build_differences(topic, name, steps, len(new))


def _select_recorded(topic: Topic, holders: Holders, of_other_run: Holders) -> Recorded:
    recorded = {holder: values for holder, values in holders.items() if values is not None}
    if topic.is_sparse:
        return {holder: recorded.get(holder, {}) for holder in holders | of_other_run}
    return recorded


def _list_values(topic: Topic, name: str, holders: Iterable[Mapping[str, str] | None]) -> list[str]:
    """List the distinct values that some holders are known to have for one fact."""
    values = [facts.get(name, topic.unset) for facts in holders if facts is not None]
    return sort_naturally(value for value in values if value is not None)


def _compare_shared(
    topic: Topic, name: str, old: Recorded, new: Recorded, shared: Sequence[str], others: Sequence[Holders]
) -> Iterator[_Step]:
    """Compare each holder that both runs have with itself."""
    unlisted: dict[str, str] | None = {} if topic.is_sparse else None
    for holder in shared:
        before = old[holder].get(name, topic.unset)
        after = new[holder].get(name, topic.unset)
        if before is None or after is None or before == after:
            continue
        dismissed = None
        if is_churn(name, before, after):
            dismissed = CHURN
        elif after in _list_values(topic, name, (other.get(holder, unlisted) for other in others)):
            dismissed = IN_BASELINE
        yield _Step(holder, [before], [after], dismissed)


def _compare_newcomers(topic: Topic, name: str, old: Recorded, newcomers: Recorded) -> Iterator[_Step]:
    """Compare each holder that only the later run has with those of the earlier one."""
    before = _list_values(topic, name, old.values()) if newcomers else []
    for holder, facts in newcomers.items():
        after = _list_values(topic, name, [facts])
        if before and after and after[0] not in before:
            yield _Step(holder, before, after, CHURN if _is_near(name, after, before) else None)


def _compare_as_wholes(topic: Topic, name: str, old: Recorded, new: Recorded) -> Iterator[_Step]:
    """Compare the values that occur in each run, where the runs have no holder in common."""
    before = _list_values(topic, name, old.values())
    after = _list_values(topic, name, new.values())
    if before and after and before != after:
        is_same = _is_near(name, after, before) and _is_near(name, before, after)
        for holder in new:
            yield _Step(holder, before, after, CHURN if is_same else None)


def _is_near(name: str, values: Sequence[str], others: Sequence[str]) -> bool:
    """Tell whether each value is one of the others, or differs from one by no more than it varies by itself."""
    return all(any(value == other or is_churn(name, other, value) for other in others) for value in values)


def _build_differences(topic: Topic, name: str, steps: Sequence[_Step], compared: int) -> list[Difference]:
    """Make one difference of the steps that are of note, and one for each reason to dismiss others."""
    grouped: dict[str | None, dict[tuple[str, str], list[str]]] = {}
    for step in steps:
        values = (join_values(step.before), join_values(step.after))
        grouped.setdefault(step.dismissed, {}).setdefault(values, []).append(step.holder)

    differences: list[Difference] = []
    for dismissed, by_values in grouped.items():
        changes: list[ValueChange] = [
            {"before": before, "after": after, "where": sort_naturally(filter(None, holders))}
            for (before, after), holders in by_values.items()
        ]
        differences.append(
            {
                "topic": topic.key,
                "name": name,
                "changes": sorted(changes, key=lambda change: -len(change["where"])),
                "compared": compared,
                "default": None,
                "dismissed": dismissed,
                "is_suspect": False,
            }
        )
    return differences


def join_values(values: Sequence[str]) -> str:
    """Join the values of several holders. Many numbers are given by their range."""
    numbers = {value: number for value in values if (number := read_number(value)) is not None}
    if len(numbers) <= MOST_LISTED_NUMBERS:
        return " or ".join(dict.fromkeys(values))
    ordered = sorted(numbers, key=lambda value: numbers[value])
    words = dict.fromkeys(value for value in values if value not in numbers)
    return " or ".join([f"{ordered[0]}..{ordered[-1]}", *words])


def list_unknown(before: Facts, after: Facts) -> list[Unknown]:
    """List what a run has not recorded, so that nobody takes it for unchanged."""
    unknown: dict[str, Unknown] = {}
    for topic in TOPICS:
        entry = _find_unknown(topic, {"earlier": before.get(topic), "later": after.get(topic)})
        if entry:
            unknown.setdefault(topic.title, entry)
    return list(unknown.values())


def _find_unknown(topic: Topic, sides: Mapping[Side, Holders | None]) -> Unknown | None:
    lacking = [side for side, holders in sides.items() if holders is None]
    if lacking:
        return {"what": topic.title, "lacking_in": lacking, "where": []}
    before = sides["earlier"] or {}
    after = sides["later"] or {}
    gaps: dict[Side, list[str]] = {
        "earlier": _list_gaps(topic, before, after),
        "later": _list_gaps(topic, after, before),
    }
    lacking = [side for side, holders in gaps.items() if holders]
    if lacking:
        return {"what": topic.title, "lacking_in": lacking, "where": sort_naturally(gaps["earlier"] + gaps["later"])}
    return None


def _list_gaps(topic: Topic, holders: Holders, of_other_run: Holders) -> list[str]:
    """List the holders that a run did not record, or of which it lacks a fact that the other run has."""
    gaps = []
    for holder, facts in holders.items():
        wanted = of_other_run.get(holder) or {}
        if facts is None or (topic.unset is None and wanted.keys() - facts.keys()):
            gaps.append(holder)
    return gaps
