"""What a run itself holds against its figures, to be said wherever one of them is judged or put first."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cephra import drivers
from cephra.results.types import Result

CACHED = {"images": "The images hold ", "objects": "The objects to read hold "}
"""How the plan's advice begins, in every release, when it finds that data small beside the OSD hosts' memory."""
UNREAD = ("write", "put", "create", "stat", "delete")
"""The modes that read none of the objects."""
FITS_IN_MEMORY = "its data set is small beside the OSD hosts' memory, so caches flatter it"


def of_point(iterations: Sequence[Result], advice: Sequence[str]) -> list[str]:
    first = iterations[0]
    data = drivers.DRIVERS[first["tool"]].works_on if first["tool"] in drivers.DRIVERS else None
    is_cached = data in CACHED and any(line.startswith(CACHED[data]) for line in advice)
    found = [FITS_IN_MEMORY] if is_cached and not (data == "objects" and first["mode"] in UNREAD) else []
    for result in iterations:
        # A point that keeps to its rate has idle queues by design.
        planned = [check["detail"] for check in result.get("checks", ()) if check["name"] == "in_flight"]
        found += [note for note in result.get("notes", ()) if not (result.get("kept_up") and note in planned)]
    # Iterations that ended early for one reason, each after its own time, make one doubt.
    return list({re.sub(r"after [\d.]+ of", "", note): note for note in found}.values())
