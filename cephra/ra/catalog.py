"""The reference architectures that ship with cephra: one file each in pillar/ra."""

from __future__ import annotations

from pathlib import Path

from cephra.workspace import TREE

PILLAR = TREE / "pillar"
DEFAULTS = PILLAR / "defaults.sls"
NEUTRAL = PILLAR / "neutral.sls"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PILLAR / "ra").glob("*.sls"))}
