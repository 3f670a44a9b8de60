"""`cephra plan` and `cephra ra`. Each imports its libraries itself, so that other commands start quickly."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from cephra.cli import chosen, completion
from cephra.workspace import Workspace

HELP = """The reference architectures.

Examples:
  cephra ra list
  cephra ra show micron-9300
"""
ra = typer.Typer(help=HELP, no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, in bytes and seconds.")]


def plan(
    ra: chosen.RaName = None, site: chosen.SiteFile = None, settings: chosen.Assignments = None, as_json: AsJson = False
) -> None:
    """Show what would be built and measured, and how that differs from the paper. Needs no master.

    Examples:
      cephra plan --ra micron-9300
      cephra plan --site site/site.sls --set benchmark.runtime=1m
      cephra plan --site site/site.sls --json
    """
    from cephra.diagnosis import forecast
    from cephra.plan.experiments import experiment
    from cephra.plan.loads import duration
    from cephra.report.text import plan_text

    resolved = chosen.resolved(ra, site, settings)
    planned = experiment.beside(resolved)
    takes = duration.of(planned, resolved)
    if as_json:
        typer.echo(json.dumps({**planned.as_json(), "forecast": forecast.of(planned), "duration": takes}, indent=1))
    else:
        typer.echo("\n".join([*plan_text.lines(planned), *plan_text.duration(takes)]))


@ra.command("show")
def show_ra(
    name: Annotated[str, typer.Argument(help="An RA or its file.", autocompletion=completion.ras)],
    as_json: AsJson = False,
) -> None:
    """Print a reference architecture as its paper's tables: hardware, tuning, tests and results.

    Examples:
      cephra ra show micron-9300
      cephra ra show ceph-1tibps --json
    """
    from cephra.masking import masked_json
    from cephra.plan.build import build
    from cephra.ra.catalog import Catalog
    from cephra.ra.resolve import SITE_ONLY, Layer, resolve
    from cephra.report.text import ra_text

    planned = build(resolve(None, [Layer("ra show", {"ra": name})], Catalog(Workspace.find().site)))
    if as_json:
        own = planned.settings.model_dump(mode="json", exclude={*SITE_ONLY, "experiments"})
        typer.echo(json.dumps(masked_json({"ra": planned.ra, **own}), indent=1))
    else:
        typer.echo("\n".join(ra_text.lines(planned)))


@ra.command("list")
def list_ras(as_json: AsJson = False) -> None:
    """List the reference architectures: cephra's, and your own in site/ra.

    Examples:
      cephra ra list
      cephra ra list --json
    """
    from cephra.plan.build import build
    from cephra.ra.catalog import Catalog
    from cephra.ra.resolve import Layer, resolve
    from cephra.report.text import layout
    from cephra.units import time_text

    known = Catalog(Workspace.find().site)
    plans = [build(resolve(None, [Layer("--ra", {"ra": name})], known)) for name in known.names()]
    found = [
        {"name": each.ra, "title": each.settings.about.title, "osds": each.osds, "points": len(each.points)}
        for each in plans
    ]
    if as_json:
        typer.echo(json.dumps(found, indent=1))
        return
    rows = [[*map(str, facts.values()), time_text(each.benchmark_s)] for facts, each in zip(found, plans, strict=True)]
    typer.echo("\n".join(layout.table(("name", "title", "OSDs", "points", "benchmarks"), rows, left=2)))


@ra.command()
def schema() -> None:
    """Print the JSON Schema of site and RA files, for editors.

    Examples:
      cephra ra schema > schema.json
    """
    from cephra.ra import json_schema

    typer.echo(json.dumps(json_schema.generate(), indent=1))
