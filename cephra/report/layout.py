"""Plain text tables, the same in a terminal, a pipe and a state's return."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len

LONGEST_VALUE = 48


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are text and the rest figures. Columns with nothing in them are left out."""
    body = list(rows)
    columns = [index for index in range(len(header)) if any(row[index] for row in body)]
    widths = {index: max(cell_len(row[index]) for row in (header, *body)) for index in columns}

    def padded(index: int, text: str) -> str:
        space = " " * (widths[index] - cell_len(text))
        return text + space if index < left else space + text

    return [("  " + "  ".join(padded(index, row[index]) for index in columns)).rstrip() for row in (header, *body)]


def deviations(found: Sequence[Mapping[str, str]]) -> list[str]:
    """Grouped by their reason."""
    lines = [f"Deviations: {len(found) or 'none'}"]
    for reason in dict.fromkeys(deviation["reason"] for deviation in found):
        lines.append(f"  {reason}:")
        lines += [
            f"    {each['key']}: {short(each['paper'])} -> {short(each['actual'])}"
            for each in found
            if each["reason"] == reason
        ]
    return lines


def listed(heading: str, items: Sequence[str]) -> list[str]:
    return ["", f"{heading}:", *(f"  {item}" for item in items)] if items else []


def short(value: str) -> str:
    return value if len(value) <= LONGEST_VALUE else value[: LONGEST_VALUE - 3] + "..."
