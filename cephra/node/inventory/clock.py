"""Whether chrony keeps this host's clock."""

from __future__ import annotations

import shutil

from cephra.tools.command import run, wait_until


def is_synchronised(wait_s: float = 0) -> bool | None:
    """Tell whether chrony is synchronised, or becomes so within `wait_s`. Returns None where chrony does not run."""
    if not shutil.which("chronyc") or "," not in _read_tracking():
        return None

    def complaint() -> str | None:
        return "not synchronised" if _read_tracking().endswith("Not synchronised") else None

    return not wait_until(complaint, wait_s)


def _read_tracking() -> str:
    """Give chrony's state as one line of CSV. Without a daemon, chronyc prints something else."""
    return run(["chronyc", "-c", "tracking"], check=False).stdout.strip()
