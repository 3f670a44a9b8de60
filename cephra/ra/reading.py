"""Reads YAML that people wrote, and refuses what would be misread."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any

import yaml

from cephra.errors import CephraError
from cephra.ra.tree import Map, Tree, map_in

MAX_BYTES = 2**20
MAX_DEPTH = 16
MAX_VALUES = 100_000
JINJA = re.compile(r"\{[{%#]")


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.depth += 1
        if self.depth > MAX_DEPTH + 2:
            raise yaml.YAMLError(f"nested deeper than {MAX_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > MAX_VALUES:
            raise yaml.YAMLError(f"holds more than {MAX_VALUES:,} values")


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int:
    # As in Salt, a leading zero does not mean octal.
    return int(node.value) if re.fullmatch(r"0\d+", node.value) else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: str(node.value))


def parse(text: str, origin: str) -> Tree:
    try:
        return plain(yaml.load(text, _Loader), origin)
    except (yaml.YAMLError, ValueError) as error:
        jinja = ". Only Salt renders Jinja; see such a site's plan with `orch.check`"
        raise CephraError(f"{origin}: {_fault(error)}{jinja if JINJA.search(text) else ''}") from None


def documents(text: str, origin: str) -> list[Tree]:
    """Each document of another tool's YAML, without the empty ones."""
    try:
        found = plain(list(yaml.load_all(text, _Loader)), origin)
        assert isinstance(found, list)
        return [each for each in found if each is not None]
    except (yaml.YAMLError, ValueError, LookupError) as error:
        # A password that starts with * or ! is taken for an alias or a tag, and quoted.
        reason = re.sub(r"""(alias|tag|anchor|handle|base \d+:|float:) ['"].*""", r"\1", _fault(error))
        reason = "a value does not fit its tag" if isinstance(error, LookupError) else reason
        template = ". If it is a template, render it first"
        raise CephraError(f"{origin}: {reason}{template if JINJA.search(text) else ''}") from None


def _fault(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    # Not the parser's own message, which quotes the line: that may hold a password.
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        reason = f"line {error.problem_mark.line + 1}: {error.problem}"
    return f"{reason}. Indent with spaces, not tabs" if "'\\t'" in reason else reason


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CephraError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise CephraError(f"{path}: larger than 1 MiB, the limit for settings")
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise CephraError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from None
    # As text pasted from a web page has it. YAML would take it for part of a word.
    if pasted := re.search(r"^ *(?:[\w.-]+:)?\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, pasted.end()) + 1
        raise CephraError(f"{path}: line {line}: has a no-break space; replace it with a plain one")
    return text


_parsed = functools.lru_cache(maxsize=32)(parse)
"""The master reads the same files for each minion's pillar."""


def read(path: Path) -> Any:
    """The value of `cephra` in a site or RA file."""
    document = map_in(plain(_parsed(text_of(path), str(path)), str(path)))
    keys = [key for key in document if key.lower() == "cephra"]
    if len(keys) != 1:
        raise CephraError(f"{path}: the settings belong under one top key, `cephra`")
    return document[keys[0]]


def plain(data: Tree, origin: str) -> Tree:
    """A copy in plain dicts and lists with text keys, within the limits. Aliases count as often as used."""
    left = MAX_VALUES

    def copy(value: Tree, depth: int) -> Tree:
        nonlocal left
        left -= 1
        if depth > MAX_DEPTH:
            raise CephraError(f"{origin}: nested deeper than {MAX_DEPTH} levels")
        if left < 0:
            raise CephraError(f"{origin}: holds more than {MAX_VALUES:,} values")
        if isinstance(value, dict):
            return {str(key): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        return value

    return copy(data, 0)


def assignment(text: str) -> Map:
    """`a.b=VALUE` as nested settings. The names of sysctls keep their dots, as does any `a."b.c"`."""
    key, equals, value = text.partition("=")
    parts = [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|([^."]+)', key.strip())]
    if not equals or not parts:
        raise CephraError(f"--set {key}: write it as dotted.key=VALUE")
    if "sysctl" in parts[:-1]:
        start = parts.index("sysctl") + 1
        parts[start:] = [".".join(parts[start:])]
    nested = parse(value, f"--set {key}")
    for part in reversed(parts):
        nested = {part: nested}
    return map_in(nested)
