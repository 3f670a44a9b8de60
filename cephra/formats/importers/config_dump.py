"""`ceph config dump`, as a table or as JSON."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cephra.formats.importers import ceph_conf, options
from cephra.formats.importers.imported import Imported, shown
from cephra.formats.pastes.kinds import CONFIG_DUMP, DUMP_ROW
from cephra.ra.tree import Tree, get_map

KIND = CONFIG_DUMP.title


class Row(NamedTuple):
    who: str
    mask: str
    name: str
    value: Tree
    is_broken: bool = False
    """Whether the next line of the table holds the rest of its value."""


def rows_in_json(documents: Sequence[Tree]) -> list[Row]:
    """Empty for any other kind of JSON."""
    entries = list(map(get_map, documents))
    if all(entry.keys() >= {"section", "name", "value"} for entry in entries):
        return [Row(str(e["section"]), str(e.get("mask") or ""), str(e["name"]), e["value"]) for e in entries]
    return []


def rows_in_table(text: str) -> list[Row]:
    """The table may lack its heading, as after `grep`."""
    rows = []
    for line, following in itertools.pairwise([*map(str.strip, text.split("\n")), ""]):
        row = DUMP_ROW.fullmatch(line)
        if row:
            # The last column has a star for an option that needs a restart.
            value = row["rest"].expandtabs().removesuffix(" *").strip()
            is_broken = following not in ("", "*") and not CONFIG_DUMP.opens.match(following)
            rows.append(Row(row["who"], row["mask"] or "", row["name"], value, is_broken))
    return rows


def convert(rows: Sequence[Row]) -> Imported:
    imported = Imported(KIND)
    for who, mask, name, value, is_broken in rows:
        where = f"{shown(who)}.{shown(name)}"
        if is_broken:
            imported.leave(where, "its row is broken over two lines; join them")
        elif mask:
            imported.leave(where, "it holds for some hosts or drives of the old cluster only")
        elif objection := ceph_conf.not_for(who):
            imported.leave(where, objection)
        else:
            options.carry_written(imported, who, name, value, where)
    ceph_conf.remark_on_numbers(imported)
    return imported
