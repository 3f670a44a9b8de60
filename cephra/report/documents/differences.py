"""Puts the differences between two runs' clusters into words, and into a table."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import Table, tabulate
from cephra.english import counted, in_words
from cephra.plan.roles import sort_naturally
from cephra.report.documents.changes import format_settings
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.differences import PRESENCE, PRESENT, join_values
from cephra.verdicts.what_changed.ranking import OPTION_TOPICS
from cephra.verdicts.what_changed.types import Difference, ValueChange

MOST_NAMED = 3
"""More OSDs or hosts than this are counted."""
MOST_ROWS = 4
"""A difference with more pairs of values gets one row for all, unless the table is to be in full."""
SELF_EXPLAINING = ("OSD", "host", "client", "holder", "section")
"""The holders whose names need no noun before them."""
NAMED_IN_CODE = (*OPTION_TOPICS, topics.SETTING, topics.FLAG)


def name_places(noun: str, where: Sequence[str], compared: int) -> str:
    """Name some OSDs, hosts or other parts, like `osd.2`, `pool rbd`, `all 80 OSDs` or `9 of 80 OSDs (osd.1, ...)`."""
    if len(where) > 1 and len(where) == compared:
        return f"all {counted(compared, noun)}" if compared > 2 else f"both {noun}s"
    if len(where) > MOST_NAMED:
        return f"{len(where):,} of {counted(compared, noun)} ({', '.join(where[:MOST_NAMED])}, ...)"
    if noun in SELF_EXPLAINING or not where:
        return in_words(where)
    return f"{noun}{'s' if len(where) > 1 else ''} {in_words(where)}"


def name_fact(difference: Difference) -> str:
    """Name what differs, without its places."""
    topic = topics.BY_KEY[difference["topic"]]
    name = difference["name"]
    if name == PRESENCE:
        return f"the set of {topic.holder}s"
    return f"`{name}`" if topic in NAMED_IN_CODE or "_" in name else name


def name_subject(difference: Difference) -> str:
    """Name what differs and where, like "`osd_op_queue` of all 80 OSDs"."""
    topic = topics.BY_KEY[difference["topic"]]
    name = name_fact(difference)
    if difference["name"] == PRESENCE:
        return name
    if topic is topics.SETTING:
        return f"the setting {name}"
    if topic is topics.FLAG:
        name = f"the flag {name}"
    where = sort_naturally(holder for change in difference["changes"] for holder in change["where"])
    places = _name_holders(difference, where)
    if topic is topics.STORED_OPTION:
        return f"{name} in the monitors' database, for {places}"
    return f"{name} of {places}" if places else name


def _name_holders(difference: Difference, where: Sequence[str]) -> str:
    topic = topics.BY_KEY[difference["topic"]]
    if topic is topics.VERSION:
        return in_words([f"the {daemon} daemons" for daemon in where]) if len(where) < difference["compared"] else ""
    if topic.is_sparse:  # it lists only some holders, so it cannot tell what all are
        return in_words(["the cluster" if holder == "cluster" else holder for holder in where], MOST_NAMED)
    return name_places(topic.holder, where, difference["compared"])


def describe_difference(difference: Difference, earlier: str, later: str) -> str:
    """Say in one line what differs, where, and how. `earlier` and `later` are what the runs are called."""
    if difference["name"] == PRESENCE:
        return _describe_presence(difference, earlier, later)
    before, after = _format_values(difference, _merge_changes(difference["changes"]))
    return f"{name_subject(difference)}: {before} in {earlier}, {after} in {later}"


def _describe_presence(difference: Difference, earlier: str, later: str) -> str:
    noun = topics.BY_KEY[difference["topic"]].holder
    parts = []
    for change in difference["changes"]:
        run = later if change["after"] == PRESENT else earlier
        parts.append(f"only {run} has {counted(len(change['where']), noun)} ({in_words(change['where'], MOST_NAMED)})")
    return ", and ".join(parts)


def _merge_changes(changes: Sequence[ValueChange]) -> ValueChange:
    return {
        "before": join_values([change["before"] for change in changes]),
        "after": join_values([change["after"] for change in changes]),
        "where": sort_naturally(holder for change in changes for holder in change["where"]),
    }


def _format_values(difference: Difference, change: ValueChange, in_full: bool = False) -> list[str]:
    """Write both values. Ceph's default is spelt out where it is known, so that a long one can be compared."""
    values = [change["before"], change["after"]]
    default = difference["default"]
    is_default = [value == topics.DEFAULT and bool(default) for value in values]
    spelt_out = [str(default) if is_spelt else value for value, is_spelt in zip(values, is_default, strict=True)]
    texts = spelt_out if in_full else format_settings(spelt_out)
    return [f"{text} (default)" if is_spelt else text for text, is_spelt in zip(texts, is_default, strict=True)]


def tabulate_differences(differences: Sequence[Difference], earlier: str, later: str, in_full: bool = False) -> Table:
    """Make a table with a row for each pair of values. With `in_full`, no value or list of places is cut short."""
    rows = []
    for difference in differences:
        topic = topics.BY_KEY[difference["topic"]]
        changes = difference["changes"]
        if len(changes) > MOST_ROWS and not in_full:
            changes = [_merge_changes(changes)]
        for change in changes:
            where = ", ".join(change["where"]) if in_full else _name_holders(difference, change["where"])
            if topic is topics.STORED_OPTION:
                where = f"database: {where}"
            name = f"{topic.holder}s" if difference["name"] == PRESENCE else difference["name"]
            remark = "suspect" if difference["is_suspect"] else difference["dismissed"] or ""
            rows.append([name, *_format_values(difference, change, in_full), where, remark])
    header = ("", earlier, later, "where", "")
    return tabulate(header, rows, text_columns=len(header))
