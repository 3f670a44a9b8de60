"""Settings and other YAML or JSON, before a schema has judged them."""

from __future__ import annotations

from typing import TypeAlias

Tree: TypeAlias = str | int | float | bool | list["Tree"] | dict[str, "Tree"] | None
Map: TypeAlias = dict[str, Tree]


def map_in(tree: Tree) -> Map:
    """The tree itself if it is a map, and else an empty one."""
    return tree if isinstance(tree, dict) else {}
