"""The colours of pages and drawings, each with its twin for a dark screen.

A drawing is SVG with the light colours written into it, as print and the PDF need them. On a dark screen, the page's
style sheet finds each of them there and puts its twin in its place.
"""

from __future__ import annotations

from typing import NamedTuple


class Shade(NamedTuple):
    """One colour, on a light page and on a dark one."""

    light: str
    dark: str


PAPER = Shade("#ffffff", "#14171c")
INK = Shade("#1c2128", "#e3e7ec")
SOFT = Shade("#5b636e", "#a3acb8")
LINE = Shade("#dfe3e8", "#343b45")
TINT = Shade("#f5f7f9", "#1f242c")
GOOD = Shade("#1d7248", "#5cc792")
BAD = Shade("#b03a48", "#f28b95")
OPEN = Shade("#8a5a00", "#e5b454")
BLUE = Shade("#1f5fa8", "#79b2f2")
AXIS = Shade("#8a9099", "#6f7884")
GREY = Shade("#6e737b", "#949ca8")
GREEN = Shade("#2b8a5e", "#4fbf88")
PALETTE = (BLUE, Shade("#d9730d", "#f0a04b"), GREEN, Shade("#8e4fb0", "#c49be0"), BAD, Shade("#0e8fa3", "#4cc6d9"))

VARIABLES = {
    "paper": PAPER,
    "ink": INK,
    "soft": SOFT,
    "line": LINE,
    "tint": TINT,
    "good": GOOD,
    "bad": BAD,
    "open": OPEN,
    "busy": BLUE,
    "good-tint": Shade("#eef7f2", "#16281f"),
    "bad-tint": Shade("#fbf0f1", "#321b20"),
    "open-tint": Shade("#fdf6e3", "#2c2414"),
}
"""The colours that page.css uses, by the names of its variables."""
IN_DRAWINGS = tuple(dict.fromkeys((PAPER, INK, SOFT, LINE, TINT, GOOD, AXIS, GREY, *PALETTE)))


def write_style() -> str:
    """Return the CSS that sets the page's colours, and that changes them and the drawings' on a dark screen."""
    light = " ".join(f"--{name}: {shade.light};" for name, shade in VARIABLES.items())
    dark = " ".join(f"--{name}: {shade.dark};" for name, shade in VARIABLES.items())
    lines = [f":root {{ {light} }}", "@media screen and (prefers-color-scheme: dark) {"]
    lines.append(f":root {{ color-scheme: dark; {dark} }}")
    for shade in IN_DRAWINGS:
        for paint in ("fill", "stroke"):
            # matplotlib writes a colour into the attribute `style`, and the drawing of the hosts into one of its own.
            # A selector that named `svg` would miss the markers, which are copied by `use`.
            selector = f'[style*="{paint}: {shade.light}"], [{paint}="{shade.light}"]'
            lines.append(f"{selector} {{ {paint}: {shade.dark} !important; }}")
    return "\n".join([*lines, "}", ""])
