"""Renders blocks as one HTML page that needs no other file and runs no script."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from markupsafe import Markup, escape

from cephra.blocks import (
    Answer,
    Block,
    Bullets,
    Chart,
    Contents,
    Entries,
    Folded,
    Heading,
    Link,
    Listing,
    Paragraph,
    Span,
    Table,
    Text,
    Tiles,
    Title,
    Tone,
    Topology,
    find_code,
    is_empty,
    strong,
)
from cephra.report.render import colours
from cephra.report.render.topology import draw_topology

PAGE = Markup("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
{head}
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
""")
STYLE_SHEET = Path(__file__).with_name("page.css")
SPAN_TAGS = {"strong": "b", "emphasis": "i"}
LONG_CELL = 40
"""A cell of text with more characters than this may be broken anywhere, so that its table fits the page."""

DrawChart = Callable[[Chart], Markup]


def draw_chart(chart: Chart) -> Markup:
    """Return the chart as SVG. matplotlib takes half a second to import, which only a page with charts should pay."""
    from cephra.report.render.chart import draw_svg

    return draw_svg(chart)


def render(
    blocks: Iterable[Block], title: str, author: str = "", refresh_s: int = 0, draw: DrawChart = draw_chart
) -> str:
    """Return the blocks as a whole page, which reloads itself if `refresh_s` is given.

    A caller that renders a page again and again can pass a `draw` that remembers its charts.
    """
    head = []
    if refresh_s:
        head.append(Markup('<meta http-equiv="refresh" content="{}">').format(refresh_s))
    if author:
        head.append(Markup('<meta name="author" content="{}">').format(author))
    head.append(_make_element("title", title))

    shown = _with_anchors(block for block in blocks if not is_empty(block))
    body = [_render_contents(shown) if isinstance(block, Contents) else _render_block(block, draw) for block in shown]
    style = Markup(colours.write_style() + STYLE_SHEET.read_text(encoding="utf-8"))
    return str(PAGE.format(head=_join_lines(head), style=style, body=_join_lines(body)))


def _with_anchors(blocks: Iterable[Block]) -> list[Block]:
    """Give a numbered anchor to each chapter that has none, so that the contents can lead there."""
    anchored = []
    count = 0
    for block in blocks:
        if isinstance(block, Heading) and block.level == 1 and not block.anchor:
            count += 1
            block = replace(block, anchor=f"chapter{count}")
        anchored.append(block)
    return anchored


def _make_element(tag: str, content: str, css_class: str = "") -> Markup:
    """Return an element. Its content is escaped, unless it is `Markup` already."""
    attribute = Markup(' class="{}"').format(css_class) if css_class else ""
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attribute, content)


def _join_lines(elements: Iterable[Markup]) -> Markup:
    return Markup("\n").join(elements)


def _get_class(tone: Tone) -> str:
    return "" if tone == "plain" else tone


def _render_block(block: Block, draw: DrawChart) -> Markup:
    match block:
        case Title():
            return _render_title(block)
        case Heading():
            anchor = Markup(' id="{}"').format(block.anchor) if block.anchor else ""
            return Markup("<h{0}{1}>{2}</h{0}>").format(block.level + 1, anchor, _render_words(block.text))
        case Paragraph():
            return _make_element("p", _render_text(block.text), _get_class(block.tone))
        case Bullets():
            return _render_bullets(block)
        case Table():
            return _render_table(block)
        case Listing():
            return _make_element("pre", block.text, "now" if block.is_prominent else "")
        case Chart():
            return _render_figure(draw(block), block.caption)
        case Topology():
            return _render_figure(draw_topology(block), block.caption)
        case Tiles():
            return _render_tiles(block)
        case Entries():
            return _render_entries(block)
        case Answer():
            return _render_answer(block)
        case Folded():
            unfolded = [Heading(block.summary, 2), *block.blocks]
            return _join_lines(_render_block(inner, draw) for inner in unfolded if not is_empty(inner))
    return Markup()


def _render_text(text: Text) -> Markup:
    pieces = (text,) if isinstance(text, str) else text
    return Markup().join(map(_render_piece, pieces))


def _render_piece(piece: str | Span | Link) -> Markup:
    if isinstance(piece, str):
        return _render_words(piece)
    if isinstance(piece, Link):
        return Markup('<a href="#{}">{}</a>').format(piece.anchor, _render_words(piece.text))
    if piece.style == "code":
        return _make_element("code", piece.text)
    if piece.style == "soft":
        return _make_element("span", _render_words(piece.text), "soft")
    return _make_element(SPAN_TAGS[piece.style], _render_words(piece.text))


def _render_words(words: str) -> Markup:
    """Escape the words, and set those between backticks as code."""
    return Markup().join(
        escape(piece) if isinstance(piece, str) else _make_element("code", piece.text) for piece in find_code(words)
    )


def _render_title(title: Title) -> Markup:
    elements = []
    if title.logo_url:
        elements.append(Markup('<img class="logo" src="{}" alt="">').format(title.logo_url))
    elements.append(_make_element("h1", _render_words(title.text)))
    badge = _make_element("span", title.status, f"badge {title.status}") + " " if title.status else Markup()
    for line in title.lines:
        content = _render_text(line.text)
        if line.tone == "soft":
            content = badge + content
            badge = Markup()
        elements.append(_make_element("p", content, _get_class(line.tone)))
    return _make_element("header", _join_lines(elements))


def _render_answer(answer: Answer) -> Markup:
    parts = [_make_element("b", _render_text(answer.text))]
    if answer.reasons:
        parts.append(_render_bullets(Bullets(answer.reasons)))
    if answer.next_step:
        parts.append(_make_element("p", _render_text((strong("Next:"), f" {answer.next_step}"))))
    return _make_element("div", _join_lines(parts), f"answer {answer.outlook}")


def _render_contents(blocks: Sequence[Block]) -> Markup:
    chapters = [block for block in blocks if isinstance(block, Heading) and block.level == 1]
    links = [_render_piece(Link(chapter.text, chapter.anchor)) for chapter in chapters]
    return _make_element("nav", Markup().join([_make_element("h3", "Contents"), *links]))


def _render_bullets(bullets: Bullets) -> Markup:
    items = _join_lines(_make_element("li", _render_text(item)) for item in bullets.items)
    return _make_element("ol" if bullets.is_numbered else "ul", items, _get_class(bullets.tone))


def _render_table(table: Table) -> Markup:
    def render_row(tag: str, cells: Sequence[str]) -> Markup:
        elements = []
        for column, cell in enumerate(cells):
            css_class = ""
            if column < table.text_columns:
                css_class = "text long" if len(cell) > LONG_CELL else "text"
            elements.append(_make_element(tag, _render_words(cell), css_class))
        return _make_element("tr", Markup().join(elements))

    head = _make_element("thead", render_row("th", table.header))
    body = _make_element("tbody", _join_lines(render_row("td", row) for row in table.rows))
    return _make_element("div", _make_element("table", _join_lines([head, body])), "wide")


def _render_figure(svg: Markup, caption: str) -> Markup:
    drawing = _make_element("div", svg, "drawing")
    if not caption:
        return drawing
    return _make_element("figure", drawing + _make_element("figcaption", _render_words(caption)))


def _render_tiles(tiles: Tiles) -> Markup:
    elements = []
    for tile in tiles.tiles:
        parts = [
            escape(tile.label) + _make_element("b", tile.figure) + tile.detail,
            _make_element("span", tile.footnote, "soft"),
        ]
        if tile.is_in_doubt:
            parts.append(_make_element("span", "in doubt", "doubted"))
        elements.append(_make_element("div", _join_lines(parts), "tile"))
    return _make_element("div", _join_lines(elements), "tiles")


def _render_entries(entries: Entries) -> Markup:
    items = []
    for entry in entries.entries:
        parts = [_make_element("b", _render_words(entry.title)), _make_element("span", f"({entry.remark})", "soft")]
        for label, paragraph in entry.details:
            detail = _make_element("i", f"{label}:") + " " + _render_text(paragraph.text)
            parts.append(_make_element("div", detail, _get_class(paragraph.tone)))
        items.append(_make_element("li", _join_lines(parts), "fault" if entry.is_fault else ""))
    return _make_element("ol", _join_lines(items), "findings")
