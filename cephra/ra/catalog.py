"""Where reference architectures are found: in pillar/ra, in the site's ra folder, or by their path."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from cephra.errors import CephraError
from cephra.ra import keys, reading
from cephra.workspace import TREE

PILLAR = TREE / "pillar"
DEFAULTS = PILLAR / "defaults.sls"
EXPERIMENTS = PILLAR / "experiments.sls"
TUNE = PILLAR / "tune.sls"
ACCEPT = PILLAR / "accept.sls"
NEUTRAL = PILLAR / "neutral.sls"
SUFFIXES = (".sls", ".yaml", ".yml")


Risk = TypedDict("Risk", {"is": str, "below": int, "above": int, "since": int, "because": str}, total=False)


class OldSettings(TypedDict, total=False):
    """One table of pillar/old-settings.sls, which explains its keys."""

    gone: dict[str, list[str]]
    renamed: dict[str, str]
    fixed: dict[str, tuple[str, str]]
    risky: dict[str, Risk]
    harmful: dict[str, Risk]
    ignored_by_mclock: list[str]
    overridden: dict[str, tuple[str, list[str]]]
    not_imported: dict[str, list[str]]


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(folder.glob("*")) if path.suffix in SUFFIXES}


def shipped() -> dict[str, Path]:
    return _files(PILLAR / "ra")


@functools.cache
def old_settings() -> dict[str, OldSettings]:
    return dict(reading.read(PILLAR / "old-settings.sls"))


@dataclass(frozen=True)
class Catalog:
    site: Path | None = None
    """The pillar root. Its folder `ra` holds the user's own."""
    base: Path = Path()
    """What a relative path starts from."""
    allowed: Collection[Path] | None = None
    """If given, the only files that a path may name. A minion can choose `ra`, and must not read the master's files."""

    def names(self) -> dict[str, Path]:
        own = _files(self.site / "ra") if self.site else {}
        if clash := sorted(own.keys() & shipped().keys()):
            raise CephraError(f"{own[clash[0]]}: cephra ships an RA of this name. Rename it, and use `extends`")
        return {**shipped(), **own}

    def unknown(self, name: str) -> str:
        return f"unknown RA {name!r}; {keys.suggestion(name, self.names())}"

    def find(self, name: str) -> Path:
        if _is_path(name):
            path = (self.base / name.strip()).resolve()
            if self.allowed is not None and path not in self.allowed:
                raise CephraError("an RA that is given by its path must pass orch.check first")
            return path
        if (found := self.names().get(name.strip().lower())) is None:
            raise CephraError(self.unknown(name))
        return found

    def parent(self, name: str, child: Path) -> Path:
        """What `extends` names: an RA, shared tuning, or a file beside the child."""
        if _is_path(name):
            return (child.parent / name.strip()).resolve()
        return _files(PILLAR / "shared").get(name.strip().lower()) or self.find(name)


def _is_path(name: str) -> bool:
    return "/" in name or name.strip().endswith(SUFFIXES)
