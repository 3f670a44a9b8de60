"""ceph.conf, by the grammar of Ceph's ConfUtils."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cephra.errors import CephraError
from cephra.formats.importers import options
from cephra.formats.importers.imported import Imported, shown
from cephra.ra.keys import fold

KIND = "a ceph.conf"
_CODE = re.compile(r"(?:\\.|[^\\#;])*")
"""A line up to its comment, which starts even between quotes. A backslash takes the next character as it is."""
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""")


def sections(text: str, imported: Imported) -> dict[str, dict[str, str]]:
    """A section may come again, and of two values for one option the last counts."""
    found: dict[str, dict[str, str]] = {}
    who = None
    lines = list(_lines(text))
    for number, line in lines:
        if heading := re.fullmatch(r"\[([^\]]+)\]", line):
            who = re.sub(r"^\w+", lambda daemon: daemon[0].lower(), heading[1].strip())
            if who != heading[1]:
                imported.differ(f"line {number}", "Ceph passes over this spelling; it is read as it was meant")
            continue
        written, equals, value = line.partition("=")
        if not equals or not written.strip() or "[" in written:
            raise CephraError(f"line {number}: is neither `option = value`, a [section] nor a comment")
        if who is None and len(lines) > 1:
            raise CephraError(f"line {number}: stands before any section; put [global] above it")
        spelt = "_".join(written.split())
        name = spelt if "/" in spelt else fold(spelt)
        # The second half of a key that was broken over two lines looks like a name, and ends in ==.
        if not re.fullmatch(r"[a-z][\w./-]{0,120}", name, re.ASCII) or value.startswith("="):
            imported.leave(f"line {number}", "it does not name an option")
            continue
        if name != spelt:
            imported.differ(f"line {number}", "Ceph passes over this spelling; it is read as it was meant")
        section = found.setdefault(who or "global", {})
        value = _value(value.strip(), number)
        if section.get(name, value) != value:
            imported.differ(f"{shown(who)}.{name}", "it is given more than once, and the last counts")
        section[name] = value
    return found


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and empty lines. One that ends in a backslash goes on in the next."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        code = match[0] if (match := _CODE.match(line)) else ""
        parts.append(code)
        if line[len(code) :] != "\\":
            if whole := "".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []


def _value(text: str, number: int) -> str:
    if text.startswith(("'", '"')):
        if not (quoted := _QUOTED.fullmatch(text)):
            raise CephraError(f"line {number}: its value does not end with its quote; write \\# and \\; for # and ;")
        text = quoted[2]
    return re.sub(r"\\(.?)", r"\1", text).strip()


def convert(text: str) -> Imported:
    imported = Imported(KIND)
    for who, values in sections(text, imported).items():
        objection = not_for(who)
        for name, value in values.items():
            if objection:
                imported.leave(f"{shown(who)}.{name}", objection)
            else:
                options.carry_option(imported, who, name, value, f"{who}.{name}")
    remark_on_numbers(imported)
    return imported


def remark_on_numbers(imported: Imported) -> None:
    for who in imported.site.get("ceph", {}).get("config", {}):
        if who.startswith("osd."):
            imported.differ(who, "a new cluster may give this number to another drive")


def not_for(who: str) -> str | None:
    if re.fullmatch(r"global|mon|mgr|mds|client|client\.rgw|osd(\.[0-9]+)?", who):
        return None
    if re.match(r"client\.(rgw|radosgw)", who):
        return "cephadm names gateways itself; move what all should have to [client.rgw]"
    if who.startswith("mds."):
        return "cephadm names metadata servers itself; move what all should have to [mds]"
    if who.startswith(("mon.", "mgr.")):
        return "cephadm names monitors and managers itself; move what all should have to [mon] or [mgr]"
    if who.startswith("client."):
        return "the load runs as client.cephra; move what it should have to [client]"
    return "no daemon or client of Ceph reads this section"
