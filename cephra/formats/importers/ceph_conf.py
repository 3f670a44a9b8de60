"""Imports a ceph.conf, by the grammar of Ceph's ConfUtils."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cephra.errors import CephraError
from cephra.formats.importers import options
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import redact
from cephra.ra.keys import fold

KIND = "a ceph.conf"
_MISSPELT = "Ceph passes over this spelling; it is read as it was meant"
_BEFORE_COMMENT = re.compile(r"(?:\\.|[^\\#;])*")
"""A line up to its comment, which starts even between quotes. A backslash takes the next character as it is."""
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""")


def convert(text: str) -> Imported:
    """Import the options of a ceph.conf."""
    imported = Imported(KIND)
    for who, values in parse_sections(text, imported).items():
        reason = explain_unusable_section(who)
        for name, value in values.items():
            if reason:
                imported.leave_out(f"{redact(who)}.{name}", reason)
            else:
                options.carry_option(imported, who, name, value, f"{who}.{name}")
    note_numbered_osds(imported)
    return imported


def parse_sections(text: str, imported: Imported) -> dict[str, dict[str, str]]:
    """Return the options of each section. A section may come again, and the last value of an option counts."""
    sections: dict[str, dict[str, str]] = {}
    who = None
    lines = list(_iter_logical_lines(text))
    for number, line in lines:
        heading = re.fullmatch(r"\[([^\]]+)\]", line)
        if heading:
            who = re.sub(r"^\w+", lambda daemon_type: daemon_type[0].lower(), heading[1].strip())
            if who != heading[1]:
                imported.note_difference(f"line {number}", _MISSPELT)
            continue
        key, equals, raw_value = line.partition("=")
        if not equals or not key.strip() or "[" in key:
            raise CephraError(f"line {number}: is neither `option = value`, a [section] nor a comment")
        if who is None and len(lines) > 1:
            raise CephraError(f"line {number}: stands before any section; put [global] above it")
        spelling = "_".join(key.split())
        name = spelling if "/" in spelling else fold(spelling)
        # The second half of a secret key that was broken over two lines looks like a name, and ends in ==.
        if not re.fullmatch(r"[a-z][\w./-]{0,120}", name, re.ASCII) or raw_value.startswith("="):
            imported.leave_out(f"line {number}", "it does not name an option")
            continue
        if name != spelling:
            imported.note_difference(f"line {number}", _MISSPELT)
        section = sections.setdefault(who or "global", {})
        value = _unquote(raw_value.strip(), number)
        if name in section and section[name] != value:
            imported.note_difference(f"{redact(who)}.{name}", "it is given more than once, and the last counts")
        section[name] = value
    return sections


def _iter_logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not empty with its number, without its comment.

    A line that ends in a backslash goes on in the next, and both count as one with the first's number.
    """
    parts: list[str] = []
    # The added empty line ends a last line that has a backslash.
    for number, line in enumerate([*text.split("\n"), ""], 1):
        match = _BEFORE_COMMENT.match(line)
        content = match[0] if match else ""
        parts.append(content)
        is_continued = line[len(content) :] == "\\"
        if is_continued:
            continue
        logical_line = "".join(parts).strip()
        if logical_line:
            yield number - len(parts) + 1, logical_line
        parts = []


def _unquote(text: str, line_number: int) -> str:
    """Remove the quotes around a value, and the backslashes that escape its characters."""
    if text.startswith(("'", '"')):
        quoted = _QUOTED.fullmatch(text)
        if not quoted:
            raise CephraError(
                f"line {line_number}: its value does not end with its quote; write \\# and \\; for # and ;"
            )
        text = quoted[2]
    return re.sub(r"\\(.?)", r"\1", text).strip()


def note_numbered_osds(imported: Imported) -> None:
    """Warn of each section of options for a single OSD, such as [osd.3]."""
    for who in imported.site.get("ceph", {}).get("config", {}):
        if who.startswith("osd."):
            imported.note_difference(who, "a new cluster may give this number to another drive")


def explain_unusable_section(who: str) -> str | None:
    """Return why the options of a section cannot carry over, or None if they can."""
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
