"""The text that tells nothing about a site, because it comes with cephra, Ceph or Linux."""

from __future__ import annotations

import ast
import errno
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cephra
from cephra.ra import catalog, json_schema, reading
from cephra.workspace import TREE

PACKAGE = Path(cephra.__file__).parent
SEPARATORS = r"""\s,;:()\[\]{}<>"'`=/|\\*%!?#&\N{MULTIPLICATION SIGN}\N{PLUS-MINUS SIGN}\N{HORIZONTAL ELLIPSIS}."""
WORD = re.compile(rf"[^{SEPARATORS}]+(?:\.+[^{SEPARATORS}]+)*")
"""A domain, an address for mail and a name with hyphens are each one word."""
PLAIN_WORD = re.compile(r"[A-Za-z0-9-]+")
WRITE_NO_RUNS = {"audit", "blocks.py", "cli", "formats", "lab", "report", "sizing"}
"""The modules and packages whose text never gets into a run."""
CEPH_AND_LINUX_TERMS = Path(__file__).with_name("terms.txt")
EARLIER_TERMS = Path(__file__).with_name("earlier-terms.txt")
EARLIER_WORDS = Path(__file__).with_name("earlier-words.txt")
CEPH_OPTIONS = PACKAGE / "formats" / "importers" / "ceph-options.txt"


@dataclass(frozen=True)
class Vocabulary:
    """The text that an anonymous report may show."""

    terms: frozenset[str]
    """Whole texts: cephra's keys and constants, the text of the shipped RAs, and Ceph's names."""
    words: frozenset[str]
    """The single words of the terms and of earlier releases, in lower case. cephra's messages are made of them."""
    public_terms: frozenset[str]
    """The terms of the shipped RAs, of the schema, of Ceph and of earlier releases."""

    def is_public(self, text: str) -> bool:
        """Say whether a name or a value of the site's may be shown.

        A plain word must be a public term. That today's code happens to have it is no reason to show a host's name.
        """
        if PLAIN_WORD.fullmatch(text) and not text.startswith("cephra-"):
            return text in self.public_terms
        return self.has_term(text)

    def has_term(self, text: str) -> bool:
        """Say whether the whole text comes with cephra, Ceph or Linux."""
        if text.startswith("cephra-"):  # the pools and services that cephra names
            return text in self.terms or self.terms.issuperset(text.split("-"))
        return text in self.terms

    def has_word(self, word: str) -> bool:
        """Say whether cephra can have written the word: as it is, as a plural, or as a key made of words."""
        word = word.lower()
        return word in self.words or word.removesuffix("s") in self.words or self.words.issuperset(word.split("_"))


@functools.cache
def load() -> Vocabulary:
    """Read the vocabulary from the installed code and pillar, so that a new key or message needs no entry in a list."""
    public_terms = {
        *CEPH_OPTIONS.read_text().split(),
        *catalog.list_shipped(),
        *_read_word_list(CEPH_AND_LINUX_TERMS),
        *_read_word_list(EARLIER_TERMS),
        *_list_texts_in_pillar(),
        *_list_choices(json_schema.generate()),
    }
    terms = set(public_terms)
    for path in _list_source_files():
        terms.update(_list_texts_in_code(path))

    system_errors = map(os.strerror, errno.errorcode)
    words = set(_read_word_list(EARLIER_WORDS))
    for text in (*terms, *system_errors):
        for word in WORD.findall(text.lower()):
            words.add(word)
            words.update(word.split("_"))
    return Vocabulary(frozenset(terms), frozenset(words), frozenset(public_terms))


def _read_word_list(path: Path) -> Iterator[str]:
    for line in path.read_text(encoding="utf-8").splitlines():
        without_comment = line.partition("#")[0]
        yield from without_comment.split()


def _list_texts_in_pillar() -> Iterator[str]:
    for path in catalog.PILLAR.rglob("*.sls"):
        if path.name == "site-example.sls":
            continue
        for text in _list_texts_in_data(reading.read(path)):
            yield text
            yield text.strip()
            if " " not in text:  # such as the options of RocksDB
                yield from WORD.findall(text)


def _list_choices(schema: object) -> Iterator[str]:
    """Give the keys that a JSON Schema names, and the values that it offers."""
    if isinstance(schema, list):
        for part in schema:
            yield from _list_choices(part)
    elif isinstance(schema, dict):
        yield from _list_texts_in_data([list(schema.get("properties", ())), schema.get("enum")])
        yield from _list_choices(list(schema.values()))


def _list_source_files() -> Iterator[Path]:
    for path in PACKAGE.rglob("*.py"):
        if WRITE_NO_RUNS.isdisjoint(path.relative_to(PACKAGE).parts):
            yield path
    for folder in ("_modules", "_states"):
        yield from (TREE / folder).glob("*.py")


def _list_texts_in_code(path: Path) -> Iterator[str]:
    """Give the string constants of a Python file without its docstrings, and the names of its fields and keywords."""
    pending: list[ast.AST] = [ast.parse(path.read_bytes())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.arg
        pending.extend(ast.iter_child_nodes(node))


def _list_texts_in_data(data: object) -> Iterator[str]:
    if isinstance(data, dict):
        yield from _list_texts_in_data([*data, *data.values()])
    elif isinstance(data, list):
        for item in data:
            yield from _list_texts_in_data(item)
    elif isinstance(data, str):
        yield data
