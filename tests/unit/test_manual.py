"""The manual's examples can be planned, and its links lead somewhere."""

import re
import textwrap

import pytest

from cephra.plan import experiment
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve
from cephra.workspace import TREE

PAGES = [TREE / "README.md", *sorted((TREE / "docs").glob("*.md"))]


def examples():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^( {4,})cephra:\n(?:\1 .*\n)+", text, re.MULTILINE):
            if "{{" not in block[0]:
                yield pytest.param(textwrap.dedent(block[0]), id=page.name)
        for given in re.findall(r"pillar='(\{cephra: [^']*)'", text):
            yield pytest.param(given, id=page.name)


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_can_be_planned(text, tmp_path):
    site = reading.parse(text, "example")["cephra"]
    if "extends" in site:
        (tmp_path / "own.sls").write_text(text)
        site = {"ra": str(tmp_path / "own.sls")}
    elif "existing" in site:
        site["roles"] = {"admin": "a", "client": "b"}
    elif "acceptance" in site:
        site["ra"] = "micron-9300"
    assert experiment.beside(resolve(Layer("example", site))).points


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:|')([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings), anchor
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
