"""`ceph config dump`, as a table or as JSON."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cephra.importers import ceph_conf, options
from cephra.importers.imported import Imported, shown
from cephra.ra.tree import Tree, map_in

KIND = "the output of `ceph config dump`"
_ROW = re.compile(
    r"(?P<who>\S+)\s+(?:(?P<mask>\S+:\S+)\s+)?(?:basic|advanced|dev|unknown)\s+(?P<name>[\w./-]+)(?P<rest>.*)"
)


class Row(NamedTuple):
    who: str
    mask: str
    name: str
    value: Tree


def rows_in(text: str, documents: Sequence[Tree]) -> list[Row]:
    """Empty for any other kind of file. The table may lack its heading, as after `grep`."""
    entries = list(map(map_in, documents))
    if entries and all(entry.keys() >= {"section", "name", "value"} for entry in entries):
        return [Row(str(e["section"]), str(e.get("mask") or ""), str(e["name"]), e["value"]) for e in entries]
    rows = filter(None, (_ROW.fullmatch(line.strip()) for line in text.split("\n") if line.lstrip()[:1] not in "#;"))
    # The last column has a star for an option that needs a restart.
    return [
        Row(row["who"], row["mask"] or "", row["name"], row["rest"].expandtabs().removesuffix(" *").strip())
        for row in rows
    ]


def convert(rows: Sequence[Row]) -> Imported:
    imported = Imported(KIND)
    for who, mask, name, value in rows:
        where = f"{shown(who)}.{shown(name)}"
        if mask:
            imported.leave(where, "it holds for some hosts or drives of the old cluster only")
        elif objection := ceph_conf.not_for(who):
            imported.leave(where, objection)
        else:
            options.carry_written(imported, who, name, value, where)
    ceph_conf.remark_on_numbers(imported)
    return imported
