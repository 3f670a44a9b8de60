"""The manual's examples can be planned, and its links lead somewhere."""

import re
import textwrap

import pytest

from cephra.plan.experiments import experiment
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve
from cephra.workspace import TREE

INDEX = TREE / "docs/README.md"
MANUAL = sorted(INDEX.parent.rglob("*.md"))
PAGES = [TREE / "README.md", *MANUAL]


def name(page):
    return str(page.relative_to(TREE))


def links(page):
    """The file and the anchor of each link that stays within the repository."""
    for path, anchor in re.findall(r"\]\((?!https?:|')([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path if path else page).resolve(), anchor


def examples():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^( {4,})cephra:\n(?:\1 .*\n)+", text, re.MULTILINE):
            if "{{" not in block[0]:
                yield pytest.param(textwrap.dedent(block[0]), id=name(page))
        for given in re.findall(r"pillar='(\{cephra: [^']*)'", text):
            yield pytest.param(given, id=name(page))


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
    assert experiment.build_with_experiment(resolve(Layer("example", site))).points


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings), anchor


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(INDEX)}
    assert [name(page) for page in MANUAL if page != INDEX and page.resolve() not in listed] == []
