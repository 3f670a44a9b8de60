"""The settings of the command at work. While it lives, minions' pillar comes from these, not from the site."""

from __future__ import annotations

import fcntl
import json
from pathlib import Path
from typing import IO

from pydantic import SecretStr

from cephra import files
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings


class Frozen:
    """A file that counts only while its writer has it locked, so that a killed command leaves nothing in force."""

    def __init__(self, state: Path, own_jobs_only: bool = False) -> None:
        """A check or a dry run must not lend its settings to a highstate that happens to run meanwhile."""
        self._path, self._own_jobs_only = getattr(state, "folder", state) / "frozen.json", own_jobs_only
        self._held: IO[str] | None = None

    def hold(self, resolved: Resolved, *_: object) -> None:
        """The caller has the cluster's lock."""
        parts = {"paper": resolved.paper.model_dump(), "settings": resolved.settings.model_dump()}
        coming = self._path.with_suffix(".new")
        files.write_text(coming, json.dumps({**parts, "own_jobs_only": self._own_jobs_only}, default=_as_text), 0o600)
        earlier, self._held = self._held, coming.open()
        fcntl.flock(self._held, fcntl.LOCK_EX)
        coming.replace(self._path)
        if earlier:
            earlier.close()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._held:
            self._held.close()

    def in_force(self, for_own_job: bool = False) -> Resolved | None:
        try:
            with self._path.open(encoding="utf-8") as stream:
                parts = json.load(stream)
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            if for_own_job or not parts["own_jobs_only"]:
                return Resolved(Settings.model_validate(parts["paper"]), Settings.model_validate(parts["settings"]))
        except FileNotFoundError:
            pass
        return None


def _as_text(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
