"""The blocks that a report is made of: headings, paragraphs, lists, tables and charts.

A section of a report gives blocks, and a renderer turns them into terminal text, Markdown or HTML. Blocks hold plain
text and numbers, never markup: each renderer escapes what it shows, so a user's text stays text. Messages put commands
and keys between backticks, which a terminal shows as they are, and a document as code.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Span:
    """Words within a line that are set differently from the rest."""

    text: str
    style: Literal["strong", "emphasis", "code", "soft"]


@dataclass(frozen=True)
class Link:
    """Words within a line that lead to the heading with this anchor."""

    text: str
    anchor: str


Text = str | tuple[str | Span | Link, ...]
"""A line of text: a plain string, or its pieces in order."""


def strong(text: str) -> Span:
    """Set the words in bold."""
    return Span(text, "strong")


def code(text: str) -> Span:
    """Set the words as a command or a file name."""
    return Span(text, "code")


IN_BACKTICKS = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def find_code(words: str) -> list[str | Span]:
    """Split words into plain pieces, and those that stood between backticks."""
    pieces = IN_BACKTICKS.split(words)  # it puts what the group matched at the odd places
    return [code(piece) if place % 2 else piece for place, piece in enumerate(pieces) if piece]


def strip_styles(text: Text) -> str:
    """Return the words of a line without their styles."""
    if isinstance(text, str):
        return text
    return "".join(piece if isinstance(piece, str) else piece.text for piece in text)


Tone = Literal["plain", "soft", "doubt", "alert"]
"""How much a text stands out: `soft` is small print, `doubt` is a caveat, and `alert` must not be missed."""


@dataclass(frozen=True)
class Heading:
    """A heading. Level 1 opens a chapter, which the page's contents list; level 2 opens a part of a chapter."""

    text: str
    level: Literal[1, 2] = 1
    anchor: str = ""
    """The name by which a `Link` finds it. A chapter without one gets a number."""


@dataclass(frozen=True)
class Paragraph:
    """A paragraph. One without text is not shown."""

    text: Text
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    """A list. One without items is not shown."""

    items: Sequence[Text]
    tone: Tone = "plain"
    is_numbered: bool = False


@dataclass(frozen=True)
class Table:
    """A table. One without rows is not shown, and is false. `tabulate` makes one without its empty columns."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold text. The others hold figures and are aligned to the right."""

    def __bool__(self) -> bool:
        return bool(self.rows)


def tabulate(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> Table:
    """Make a table, and leave out the columns that are empty in every row."""
    all_rows = list(rows)
    filled = [column for column in range(len(header)) if any(row[column] for row in all_rows)]
    return Table(
        header=[header[column] for column in filled],
        rows=[[row[column] for column in filled] for row in all_rows],
        text_columns=len([column for column in filled if column < text_columns]),
    )


@dataclass(frozen=True)
class Listing:
    """Lines that are shown as they are, such as YAML or a log."""

    text: str
    is_prominent: bool = False


Colour = int | Literal["good", "bad", "grey", "black"]
"""A meaning, or a place in the palette. The palette starts again after `PALETTE_SIZE` colours."""
PALETTE_SIZE = 6
Marker = Literal["none", "dot", "circle", "square", "diamond", "up", "down", "plus", "ring"]
"""The shape of a point. A `ring` is drawn around another point, to single it out."""
Stroke = Literal["none", "solid", "dashed", "dotted", "steps"]


@dataclass(frozen=True)
class Style:
    """How a series is drawn."""

    colour: Colour = 0
    marker: Marker = "circle"
    stroke: Stroke = "none"
    is_hollow: bool = False
    is_translucent: bool = False
    """For points that may cover each other, and for a band's entry in the legend."""


@dataclass(frozen=True)
class Series:
    """Points, or a line through them. A value of NaN leaves a gap. The errors are half the length of each bar."""

    x: Sequence[float]
    y: Sequence[float]
    style: Style = Style()
    x_errors: Sequence[float] = ()
    y_errors: Sequence[float] = ()
    labels: Sequence[str] = ()
    """A word to write beside each point."""
    names: Sequence[str] = ()
    """What each point is. A browser shows it under the pointer."""


@dataclass(frozen=True)
class Guide:
    """A straight line across a panel, at one value of the x or the y axis."""

    axis: Literal["x", "y"]
    at: float
    colour: Colour = "grey"
    stroke: Stroke = "dashed"
    label: str = ""
    """A word to write at the foot of a guide on the x axis."""


@dataclass(frozen=True)
class Band:
    """A shaded stretch of the x axis."""

    start: float
    end: float
    colour: Colour


@dataclass(frozen=True)
class Axis:
    """An axis of a panel."""

    title: str = ""
    scale: Literal["auto", "from zero", "tight"] = "auto"
    """`auto` starts at zero, or is logarithmic if the values lie far apart. `tight` spans only the values."""
    limits: tuple[float, float] | None = None
    """Its two ends, in place of `scale`. The first may be the greater."""
    ticks: Sequence[tuple[float, str]] = ()
    """The places to mark and their names, in place of numbers."""
    is_integer: bool = False


@dataclass(frozen=True)
class Panel:
    """One pair of axes, and what is drawn on them."""

    title: str
    marks: Sequence[Series | Guide | Band]
    x: Axis = Axis()
    y: Axis = Axis()
    height: float = 2.2
    """In inches, on a chart that is 9 inches wide."""


@dataclass(frozen=True)
class Chart:
    """A chart, as data. Only the HTML page and the PDF draw it, so a table beside it must hold its figures."""

    name: str
    """A name that no other chart of the page has."""
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[tuple[str, Style]] = ()
    columns: int = 0
    """How many panels stand side by side; by default, all. Panels in a single column share their x axis."""


@dataclass(frozen=True)
class HostGroup:
    """Hosts of one kind, as a box in a `Topology`."""

    title: str
    hosts: int
    has_osds: bool
    lines: Sequence[str]
    links: Sequence[tuple[str, str]]
    """Each network that the hosts are on, `public` or `cluster`, with the speed of their link to it."""


@dataclass(frozen=True)
class Topology:
    """A drawing of hosts and their networks. Like a chart, it is shown only in HTML."""

    caption: str
    groups: Sequence[HostGroup]
    networks: Sequence[tuple[str, str]]
    """Each network, `public` or `cluster`, with its subnet."""


@dataclass(frozen=True)
class Tile:
    """One headline figure."""

    label: str
    figure: str
    detail: str
    footnote: str
    is_in_doubt: bool


@dataclass(frozen=True)
class Tiles:
    """Headline figures, side by side."""

    tiles: Sequence[Tile]

    def as_table(self) -> Table:
        """Return the tiles as a table, for the formats that cannot set them side by side."""
        rows = [
            [tile.label, tile.figure, tile.detail, tile.footnote, "in doubt" if tile.is_in_doubt else ""]
            for tile in self.tiles
        ]
        header = ("", "figure", "", "", "")
        return tabulate(header, rows, text_columns=len(header))


@dataclass(frozen=True)
class Entry:
    """One of `Entries`: a title, a remark in brackets, and paragraphs that each have a label."""

    title: str
    remark: str
    details: Sequence[tuple[str, Paragraph]]
    is_fault: bool


@dataclass(frozen=True)
class Entries:
    """A numbered list whose items are long, such as the findings of a diagnosis."""

    entries: Sequence[Entry]


Outlook = Literal["good", "bad", "open", "neutral"]
"""What an answer means for its reader.

`good` has been shown to be well, and `bad` to be wrong. `open` cannot be judged, or is in doubt. `neutral` reports
something that nobody judges.
"""


@dataclass(frozen=True)
class Answer:
    """The one line of verdict that follows a document's title, with its main reasons and the next step."""

    text: str
    outlook: Outlook
    next_step: str = ""
    reasons: Sequence[str] = ()
    """A few short lines. The whole answer must fit a telephone's first screen."""


@dataclass(frozen=True)
class Title:
    """The title of a whole document, and the lines under it."""

    text: str
    lines: Sequence[Paragraph] = ()
    status: str = ""
    """A run's status, which is shown as a badge before the first line of small print."""
    logo_url: str = ""
    """An image, as a `data:` URL."""


@dataclass(frozen=True)
class Contents:
    """The place for the list of chapters. Only the HTML page has one."""


@dataclass(frozen=True)
class Folded:
    """Blocks that a reader of Markdown sees after a click on the summary. Elsewhere the summary is their heading."""

    summary: str
    blocks: Sequence[Block]


Block = (
    Heading
    | Paragraph
    | Bullets
    | Table
    | Listing
    | Chart
    | Topology
    | Tiles
    | Entries
    | Answer
    | Title
    | Contents
    | Folded
)


def under_heading(heading: Heading, *blocks: Block) -> list[Block]:
    """Return the blocks under their heading, or nothing at all if they have nothing to show."""
    shown = [block for block in blocks if not is_empty(block)]
    return [heading, *shown] if shown else []


def make_titled_list(title: str, items: Sequence[Text], level: Literal[1, 2] = 2) -> list[Block]:
    """Return a list under a heading, or nothing at all if it has no items."""
    return under_heading(Heading(title, level), Bullets(items))


def is_empty(block: Block) -> bool:
    """Say whether the block has nothing to show. Renderers pass over such a block."""
    if isinstance(block, Paragraph):
        return not strip_styles(block.text)
    if isinstance(block, Bullets):
        return not block.items
    if isinstance(block, Table):
        return not block.rows
    if isinstance(block, Chart):
        return not block.panels
    if isinstance(block, Entries):
        return not block.entries
    return False
