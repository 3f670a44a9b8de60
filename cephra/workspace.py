"""Where things are: the tree that ships with cephra, and the folder that a user works in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
TREE = _PACKAGE / "tree" if (_PACKAGE / "tree").is_dir() else _PACKAGE.parent
"""The folder that holds pillar/, salt/, orch/, reactor/ and the Salt adapters: in the package, or the checkout."""


def salt_folders() -> dict[str, list[str]]:
    """An entry point for Salt, which so finds these two even when a master's configuration names a tree that is gone.

    The outputter then says what to do, and the external pillar still keeps the site from the minions.
    """
    return {"output": [str(TREE / "_output")], "pillar": [str(TREE / "_pillar")]}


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

    @property
    def state(self) -> Path:
        return self.master_root / "cephra"

    @property
    def site_as_written(self) -> Path:
        """A copy of the site that cephra offered, to tell whether the user has edited it."""
        return self.root / ".cephra" / "site-as-written"

    @property
    def drop_in_record(self) -> Path:
        """Says which master has this folder's drop-in."""
        return self.root / ".cephra" / "drop-in.json"

    @property
    def without_orch(self) -> Path:
        """Links to all of the served tree but `orch`, for a master where that name is taken."""
        return self.root / ".cephra" / "served"
