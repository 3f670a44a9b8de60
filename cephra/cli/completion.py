"""What the shell offers for a command's arguments. Where there is nothing, it offers files."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.workspace import Workspace


def ras() -> list[str]:
    from cephra.ra.catalog import Catalog, shipped

    try:
        return list(Catalog(Workspace.find().site).names())
    except (CephraError, OSError):  # the command will say what is wrong; here it would garble the prompt
        return list(shipped())


def runs() -> list[str]:
    from cephra.results import record

    return ["latest", record.PREVIOUS, *(run.id for run in record.newest_first(Workspace.find().runs))]


def nodes() -> list[str]:
    from cephra.lab import layout

    return [node.name for node in layout.NODES]
