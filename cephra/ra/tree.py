"""Settings and other YAML or JSON, before a schema has judged them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

Tree: TypeAlias = str | int | float | bool | list["Tree"] | dict[str, "Tree"] | None
Map: TypeAlias = dict[str, Tree]


def get_map(tree: Tree) -> Map:
    """Give the tree itself if it is a map, and else an empty one."""
    return tree if isinstance(tree, dict) else {}


def flatten(data: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Give each value with its dotted key."""
    for key, value in data.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
