"""`cephra replay`."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cephra.cli.options import RunName
from cephra.errors import CephraError
from cephra.workspace import Workspace

if TYPE_CHECKING:
    from cephra.metrics.influx import Database
    from cephra.ra.resolve import Resolved
    from cephra.results.run import Run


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
    from cephra.cli.site_settings import resolve_options
    from cephra.ra.resolve import Layer, resolve
    from cephra.results import record

    workspace = Workspace.find()
    stored_run = record.find(workspace.runs, run)
    # The options go through the schema, which checks them as it does a site's.
    from_options = resolve(None, [Layer("the options", {"influxdb": {"url": url, "database": database or "cephra"}})])
    if url and site:
        raise CephraError("Give --site or --url, not both.")
    if url:
        target = _get_database(from_options)
    elif site:
        target = _get_database(resolve_options(None, site))
    else:
        target = _find_database(workspace)
    if target is None:
        raise CephraError("No InfluxDB is known. Set cephra.influxdb.url in the site, or give --site or --url.")
    if database:
        target = dataclasses.replace(target, database=database)
    target.ensure()
    count = _write_series(stored_run, target)
    typer.echo(f"Wrote {count:,} points of run {stored_run.id} to {target.database} at {target.url}.")


def _write_series(run: Run, target: Database) -> int:
    """Write the run's series, and count their points. Refused ones fail the command, once the rest is written."""
    from cephra.metrics.influx import MOST_POINTS_IN_A_WRITE, Refused
    from cephra.run.sampling.replay import BATCH, describe_refusal, replay_in_batches

    unwritten = replay_in_batches(run)
    count = 0
    first_refusal = None
    while merged := list(itertools.islice(unwritten, MOST_POINTS_IN_A_WRITE // BATCH)):
        count += sum(len(batch) for batch in merged)
        for error in target.write_merged(merged):
            if isinstance(error, Refused):
                first_refusal = first_refusal or error
            elif error:
                raise error
    if first_refusal:
        raise CephraError(describe_refusal(run.id, str(first_refusal)))
    return count


def _get_database(resolved: Resolved) -> Database | None:
    from cephra.metrics.influx import Database

    influxdb = resolved.settings.influxdb
    return Database.from_settings(influxdb) if influxdb.url else None


def _find_database(workspace: Workspace) -> Database | None:
    """Return the InfluxDB of the folder's site. One that needs Salt to render counts as in the last orchestration."""
    from cephra.cli.site_settings import resolve_options
    from cephra.metrics.relay import Relay

    last_used = Relay(workspace.state).database()
    try:
        names_a_renderer = workspace.site_file.read_bytes().startswith(b"#!")
        if names_a_renderer:
            return last_used
        return _get_database(resolve_options(None, workspace.site_file)) or last_used
    except (CephraError, OSError):
        return last_used
