"""Whether chrony keeps this host's clock."""

from __future__ import annotations

import shutil

from cephra.tools.command import run, wait_until


def is_synchronised(wait_s: float = 0) -> bool | None:
    """None where chrony does not run."""

    def tracking() -> str:
        return run(["chronyc", "-c", "tracking"], check=False).stdout.strip()

    if not shutil.which("chronyc") or not tracking().count(","):
        return None
    return not wait_until(lambda: "no" if tracking().endswith("Not synchronised") else None, wait_s)
