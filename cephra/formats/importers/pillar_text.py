"""Writes a site so that Salt, which renders it with Jinja first, and `cephra plan` read the same."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping

import yaml

from cephra.ra.tree import Tree


class _Dumper(yaml.SafeDumper):
    """Writes YAML without anchors, and without anything that Jinja would run."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        # Without an opening brace, Jinja finds nothing to run.
        escaped = text.encode("unicode_escape").decode().replace('"', r"\"").replace("{", r"\x7b")
        self.write_indicator(f'"{escaped}"', need_whitespace=True)


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    """Put double quotes around any text but plain words."""
    is_plain = re.fullmatch(r"[\w/][\w./=,-]*( [\w./=,-]+)*", text, re.ASCII)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


def _represent_list(dumper: _Dumper, items: list[Tree]) -> yaml.Node:
    """Write a list on one line."""
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)


def format_site(site: Mapping[str, Tree]) -> str:
    """Return the text of a pillar file that has the site under `cephra`."""
    return yaml.dump({"cephra": dict(site)}, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)
