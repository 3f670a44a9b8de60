"""The types of the globals that Salt's loader gives an adapter. Imported for type checking only."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

__context__: dict[str, Any]
__grains__: Mapping[str, Any]
__low__: Mapping[str, Any]
__lowstate__: list[Mapping[str, Any]]
__opts__: dict[str, Any]
__pillar__: Mapping[str, Any]
__salt__: Mapping[str, Callable[..., Any]]
