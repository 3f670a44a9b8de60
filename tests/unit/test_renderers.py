"""The three renderers of blocks. Whatever a user wrote stays text in each."""

import re

import pytest

from cephra import blocks
from cephra.blocks import Bullets, Heading, Paragraph, strong, tabulate
from cephra.report.render import colours, html, markdown, text

HOSTILE = "<b>x</b> | *y* `z` $a$"
TABLE = tabulate(("drive", "unused", "IOPS"), [["ディスク", "", "1"], ["b", "", "200"]], text_columns=2)


def make_every_block(words):
    """Return one block of each kind that shows text, with the words in each of its places."""
    paragraph = Paragraph((words, strong(words), blocks.Link(words, "here"), blocks.code(words)))
    return [
        blocks.Title(words, [Paragraph(words, "soft")], status=words),
        blocks.Contents(),
        Heading(words),
        paragraph,
        Bullets([words]),
        tabulate([words], [[words]]),
        blocks.Tiles([blocks.Tile(words, words, words, words, is_in_doubt=True)]),
        blocks.Entries([blocks.Entry(words, words, [(words, paragraph)], is_fault=True)]),
        blocks.Answer(words, "bad", next_step=words, reasons=[words]),
        blocks.Folded(words, [paragraph]),
        blocks.Topology(words, [blocks.HostGroup(words, 2, True, [words], [("public", words)])], [("public", words)]),
    ]


def test_html_has_no_markup_of_the_users():
    series = blocks.Series([1], [2], labels=[HOSTILE])
    panel = blocks.Panel(HOSTILE, [series], blocks.Axis(HOSTILE, ticks=[(1, HOSTILE)]))
    chart = blocks.Chart("chart", HOSTILE, [panel], [(HOSTILE, blocks.Style())])
    page = html.render([*make_every_block(HOSTILE), blocks.Listing(HOSTILE), chart], HOSTILE, author=f'"{HOSTILE}')
    assert "<b>x" not in page
    assert 'content=""' not in page
    drawn = page[page.rindex("<svg") : page.rindex("</svg>")]
    assert drawn.count("&lt;b&gt;x&lt;/b&gt; | *y* `z` $a$") == 5


def test_markdown_has_no_markup_of_the_users():
    document = markdown.render(make_every_block(HOSTILE))
    assert r"\<b\>x\</b\> \| \*y\* `z` $a$" in document
    assert "<b>" not in document


def test_words_between_backticks_are_code_in_documents_and_stay_as_they_are_in_a_terminal():
    advice = "run `ceph -s` now"
    shown = [
        Heading(advice),
        Paragraph((strong(advice),)),
        tabulate(["a"], [[advice]]),
        blocks.Answer(advice, "bad", advice),
    ]
    page = html.render(shown, "")
    assert (page.count("run <code>ceph -s</code> now"), page.count("`")) == (5, 0)
    assert markdown.render(shown).count(advice) == 5
    assert "\n".join(text.render(shown)).count(advice) == 5


@pytest.mark.parametrize("words", ["`<b>x</b>`", "`a` | `b | c`", "`a``<b>`", "\\`[x](y)`", "` <b>"])
def test_backticks_let_no_markup_through(words):
    shown = [Paragraph((blocks.code("a"), words)), tabulate(["a"], [[words]])]
    assert "<b>" not in html.render(shown, "")
    paragraph, table = markdown.render(shown).split("\n\n")
    cell = table.splitlines()[-1][1:-1]
    assert not re.search(r"[<\[|]", re.sub(r"\\.", "", paragraph + cell))


@pytest.mark.parametrize(("line", "escaped"), [("- a", r"\- a"), ("1. a", r"1\. a"), ("---", r"\---"), ("1.5", "1.5")])
def test_a_line_of_markdown_opens_no_list(line, escaped):
    assert markdown.render([Paragraph(line)]) == f"{escaped}\n"


def test_a_listing_cannot_end_its_own_fence():
    assert markdown.render([blocks.Listing("```\n# a")]) == "````\n```\n# a\n````\n"


def test_a_terminal_gets_no_control_character():
    shown = "\n".join(text.render(make_every_block("a\x1b[2Jb\rc")))
    assert "a [2Jb c" in shown
    assert not {"\x1b", "\r"} & set(shown)


def test_a_table_drops_empty_columns_and_aligns_figures_to_the_right():
    assert text.render([TABLE]) == ["  drive     IOPS", "  ディスク     1", "  b          200"]
    assert markdown.render([TABLE]).splitlines()[:2] == ["| drive | IOPS |", "| :-- | --: |"]
    assert '<td class="text">b</td><td>200</td>' in html.render([TABLE], "")


def test_text_indents_under_a_heading_until_its_group_ends():
    chapter = [Heading("Study"), Heading("part", 2), Paragraph("found"), Heading("Notes", 2), Bullets(["one"])]
    lines = text.render(chapter, [Paragraph("")], [Paragraph("Done")])
    assert lines == ["Study", "  part", "  found", "", "  Notes:", "  one", "", "Done"]


def test_the_contents_lead_to_every_chapter():
    page = html.render([blocks.Contents(), Heading("A", anchor="a"), Heading("part", 2), Heading("B")], "")
    assert re.findall(r'href="#(\w+)"', page) == re.findall(r'<h2 id="(\w+)"', page) == ["a", "chapter1"]


def test_a_heading_without_content_is_left_out():
    assert blocks.under_heading(Heading("A"), Paragraph(""), Bullets([]), tabulate(["a"], [])) == []


def measure_contrast(first, second):
    """Return the ratio of contrast between two colours, as WCAG 2 defines it."""

    def measure_luminance(colour):
        channels = [int(colour[place : place + 2], 16) / 255 for place in (1, 3, 5)]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted(map(measure_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_and_marks_stand_out_from_their_ground(theme):
    page = {name: getattr(shade, theme) for name, shade in colours.VARIABLES.items()}
    for ground in ("paper", "tint", "good-tint", "bad-tint", "open-tint"):
        for ink in ("ink", "soft", "good", "bad", "open", "busy"):
            assert measure_contrast(page[ink], page[ground]) >= 4.5, (ink, ground)
    for shade in (*colours.PALETTE, colours.GREY, colours.AXIS):
        assert measure_contrast(getattr(shade, theme), page["paper"]) >= 3, shade


def test_every_colour_of_a_drawing_has_a_dark_twin():
    styles = [blocks.Style(colour, is_hollow=True) for colour in (*range(6), "good", "bad", "grey", "black")]
    marks = [blocks.Series([1], [2], style, y_errors=[1], labels=["a"]) for style in styles]
    marks += [blocks.Guide("x", 1, label="a"), blocks.Band(0, 1, "bad")]
    chart = blocks.Chart("chart", "", [blocks.Panel("a", marks, blocks.Axis("a"))], [("a", blocks.Style("black"))])
    body = html.render([chart, *make_every_block("a")], "").partition("<body>")[2]
    painted = set(re.findall(r'(?:fill|stroke)(?:: |=")([#\w]+)', body))
    assert painted - {"none"} == {shade.light for shade in colours.IN_DRAWINGS}
    assert all("fill" in attributes for attributes in re.findall(r"<text([^>]*)>", body))
