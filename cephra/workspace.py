"""Where things are: the tree that ships with cephra, and the folder that a user works in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
TREE = _PACKAGE / "tree" if (_PACKAGE / "tree").is_dir() else _PACKAGE.parent
"""The folder that holds pillar/, salt/, orch/, reactor/ and the Salt adapters: in the package, or the checkout."""


@dataclass(frozen=True)
class Workspace:
    """A folder with a Saltfile: the checkout, or one from `cephra init`."""

    root: Path

    @classmethod
    def find(cls) -> Workspace:
        """The nearest folder with a Saltfile, from the current one upwards; else the current one."""
        here = Path.cwd()
        return cls(next((p for p in (here, *here.parents) if (p / "Saltfile").is_file()), here))

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def site(self) -> Path:
        """The pillar root."""
        return self.root / "site"

    @property
    def site_file(self) -> Path:
        return self.site / "site.sls"

    @property
    def master_config(self) -> Path:
        return self.root / ".cephra" / "etc" / "master"

    @property
    def master_root(self) -> Path:
        """The master's keys, caches and logs, and what cephra remembers of the cluster."""
        return self.root / ".cephra" / "master"
