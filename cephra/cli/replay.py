"""`cephra replay`."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cephra.cli import chosen
from cephra.cli.results import RunName
from cephra.errors import CephraError
from cephra.ra.resolve import Layer, resolve
from cephra.results import record
from cephra.workspace import Workspace

if TYPE_CHECKING:
    from cephra.metrics.influx import Database


def replay(
    run: RunName = "latest",
    site: Annotated[Path | None, typer.Option(metavar="FILE", help="YAML that has cephra.influxdb.")] = None,
    url: Annotated[str | None, typer.Option(help="An InfluxDB 1.x without a login, in place of the site's.")] = None,
    database: Annotated[str | None, typer.Option(metavar="NAME", help="In place of the site's.")] = None,
) -> None:
    """Write a run's series to InfluxDB again, from its folder. Needs no master, and is harmless to repeat.

    Examples:
      cephra replay
      cephra replay latest --url http://127.0.0.1:8086 --database cephra
    """
    from cephra.metrics.influx import Database  # a third of a second, which other commands are spared

    workspace = Workspace.find()
    found = record.find(workspace.runs, run)
    given = resolve(None, [Layer("the options", {"influxdb": {"url": url, "database": database or "cephra"}})])
    if url and site:
        raise CephraError("Give --site or --url, not both.")
    target = Database.of(given.settings.influxdb) or (_of_site(site) if site else _of_workspace(workspace))
    if target is None:
        raise CephraError("No InfluxDB is known. Set cephra.influxdb.url in the site, or give --site or --url.")
    target = dataclasses.replace(target, database=database or target.database)
    target.ensure()
    count = _write(found, target)
    typer.echo(f"Wrote {count:,} points of run {found.id} to {target.database} at {target.url}.")


def _write(run: record.Run, target: Database) -> int:
    """Returns how many points there were. Refused ones fail the command, once the rest is written."""
    from cephra.metrics.influx import MERGED, Refused
    from cephra.run.sampling.replay import BATCH, batches, refusal

    unwritten, count, refused = batches(run), 0, None
    while group := list(itertools.islice(unwritten, MERGED // BATCH)):
        count += sum(map(len, group))
        for error in target.write_merged(group):
            if error and not isinstance(error, Refused):
                raise error
            refused = refused or error
    if refused:
        raise CephraError(refusal(run.id, str(refused)))
    return count


def _of_site(path: Path) -> Database | None:
    from cephra.metrics.influx import Database

    return Database.of(chosen.resolved(None, path, None).settings.influxdb)


def _of_workspace(workspace: Workspace) -> Database | None:
    """A site that needs Salt to render counts as it was in the last orchestration."""
    from cephra.metrics.relay import Relay

    last = Relay(workspace.master_root / "cephra").database()
    try:
        if workspace.site_file.read_bytes().startswith(b"#!"):
            return last
        return _of_site(workspace.site_file) or last
    except (CephraError, OSError):
        return last
