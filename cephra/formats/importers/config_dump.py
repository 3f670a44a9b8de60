"""Imports `ceph config dump`, as a table or as JSON."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cephra.formats.importers import ceph_conf, options
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import redact
from cephra.formats.pastes.kinds import CONFIG_DUMP, DUMP_ROW
from cephra.ra.tree import Tree, get_map

KIND = CONFIG_DUMP.title


class Row(NamedTuple):
    """One option of the dump."""

    who: str
    mask: str
    name: str
    value: Tree
    is_broken: bool = False
    """Whether the next line of the table holds the rest of its value."""


def parse_json(documents: Sequence[Tree]) -> list[Row]:
    """Return the rows of a dump in JSON, or no rows for any other kind of JSON."""
    rows = []
    for document in documents:
        entry = get_map(document)
        if not entry.keys() >= {"section", "name", "value"}:
            return []
        mask = str(entry.get("mask") or "")
        rows.append(Row(str(entry["section"]), mask, str(entry["name"]), entry["value"]))
    return rows


def parse_table(text: str) -> list[Row]:
    """Return the rows of a dump as a table. It may lack its heading, as after `grep`."""
    lines = [line.strip() for line in text.split("\n")]
    rows = []
    for line, next_line in itertools.pairwise([*lines, ""]):
        row = DUMP_ROW.fullmatch(line)
        if row:
            # The last column has a star for an option that needs a restart.
            value = row["rest"].expandtabs().removesuffix(" *").strip()
            is_broken = next_line not in ("", "*") and not CONFIG_DUMP.opens.match(next_line)
            rows.append(Row(row["who"], row["mask"] or "", row["name"], value, is_broken))
    return rows


def convert(rows: Sequence[Row]) -> Imported:
    """Import the options of a dump."""
    imported = Imported(KIND)
    for who, mask, name, value, is_broken in rows:
        where = f"{redact(who)}.{redact(name)}"
        section_problem = ceph_conf.explain_unusable_section(who)
        if is_broken:
            imported.leave_out(where, "its row is broken over two lines; join them")
        elif mask:
            imported.leave_out(where, "it holds for some hosts or drives of the old cluster only")
        elif section_problem:
            imported.leave_out(where, section_problem)
        else:
            options.carry_untyped_option(imported, who, name, value, where)
    ceph_conf.note_numbered_osds(imported)
    return imported
