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
from cephra.ra import catalog, reading
from cephra.workspace import TREE

PACKAGE = Path(cephra.__file__).parent
SEPARATORS = r"""\s,;:()\[\]{}<>"'`=/|\\*%!?#&\N{MULTIPLICATION SIGN}\N{PLUS-MINUS SIGN}\N{HORIZONTAL ELLIPSIS}."""
WORD = re.compile(rf"[^{SEPARATORS}]+(?:\.+[^{SEPARATORS}]+)*")
"""A domain, an address for mail and a name with hyphens are each one word."""
WRITE_NO_RUNS = {"cli", "formats", "lab", "sizing", "anonymous"}
"""The packages whose text never gets into a run."""
OTHERS_TERMS = Path(__file__).with_name("terms.txt")
CEPH_OPTIONS = PACKAGE / "formats" / "importers" / "ceph-options.txt"


@dataclass(frozen=True)
class Vocabulary:
    terms: frozenset[str]
    """Whole texts: cephra's keys and constants, the text of the shipped RAs, and Ceph's names."""
    words: frozenset[str]
    """The single words of those, in lower case. cephra's messages are made of them."""

    def has_term(self, text: str) -> bool:
        if text.startswith("cephra-"):  # the pools and services that cephra names
            return text in self.terms or self.terms.issuperset(text.split("-"))
        return text in self.terms

    def has_word(self, word: str) -> bool:
        """Whether cephra's code can have written it: as it is, as a plural, or as a key that is joined from words."""
        word = word.lower()
        return word in self.words or word.removesuffix("s") in self.words or self.words.issuperset(word.split("_"))


@functools.cache
def load() -> Vocabulary:
    """Read it from the installed code and pillar, so that a new key or message needs no entry in any list."""
    terms = {*CEPH_OPTIONS.read_text().split(), *catalog.shipped()}
    for line in OTHERS_TERMS.read_text(encoding="utf-8").splitlines():
        terms.update(line.partition("#")[0].split())
    for path in _source_files():
        terms.update(_texts_in_code(path))
    for path in catalog.PILLAR.rglob("*.sls"):
        if path.name != "site-example.sls":
            for text in _texts_in_data(reading.read(path)):
                terms.update((text, text.strip()))
                if " " not in text:  # such as the options of RocksDB
                    terms.update(WORD.findall(text))

    system_errors = map(os.strerror, errno.errorcode)
    words = {word.lower() for text in (*terms, *system_errors) for word in WORD.findall(text)}
    words.update([part for word in words for part in word.split("_")])
    return Vocabulary(frozenset(terms), frozenset(words))


def _source_files() -> Iterator[Path]:
    for path in PACKAGE.rglob("*.py"):
        if WRITE_NO_RUNS.isdisjoint(path.relative_to(PACKAGE).parts):
            yield path
    for folder in ("_modules", "_states"):
        yield from (TREE / folder).glob("*.py")


def _texts_in_code(path: Path) -> Iterator[str]:
    """The string constants of a Python file without its docstrings, and the names of its fields and keywords."""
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


def _texts_in_data(data: object) -> Iterator[str]:
    if isinstance(data, dict):
        yield from _texts_in_data([*data, *data.values()])
    elif isinstance(data, list):
        for item in data:
            yield from _texts_in_data(item)
    elif isinstance(data, str):
        yield data
