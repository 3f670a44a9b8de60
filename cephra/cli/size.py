"""`cephra size`."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import chosen, completion
from cephra.cli.plans import AsJson
from cephra.errors import CephraError
from cephra.plan.build import build
from cephra.ra import amounts, keys, reading
from cephra.ra.catalog import Catalog
from cephra.ra.resolve import Resolved
from cephra.ra.sections.limits import MOST_HOSTS
from cephra.results import record
from cephra.workspace import Workspace

Iops = Annotated[str | None, typer.Option(metavar="N", help="Small and random, like 500k or 2M.")]
Bandwidth = Annotated[str | None, typer.Option(metavar="B", help="In large blocks, like 40GB/s or 100Gb/s.")]


def size(
    ra: Annotated[
        str | None, typer.Option(metavar="NAME", help="Go by this RA's paper.", autocompletion=completion.ras)
    ] = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Go by this run's knees.", autocompletion=completion.runs)
    ] = None,
    read_iops: Iops = None,
    write_iops: Iops = None,
    read_bandwidth: Bandwidth = None,
    write_bandwidth: Bandwidth = None,
    capacity: Annotated[str | None, typer.Option(metavar="C", help="Data before replication, like 1PB.")] = None,
    apart: Annotated[bool, typer.Option("--apart", help="The speeds are never demanded at once.")] = False,
    pool: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the first.")] = None,
    site: Annotated[Path | None, typer.Option(metavar="FILE", help="Only its key `sizing` is used.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A rule, like sizing.spare_nodes=1.")
    ] = None,
    as_json: AsJson = False,
    protection: Annotated[
        str | None,
        typer.Option(metavar="P", help="Replicas like 3, or erasure coding like 4+2. By default, the pool's."),
    ] = None,
    survive: Annotated[
        str | None, typer.Option(metavar="HOSTS", help="A failure that the demands must outlast, like host or 2-hosts.")
    ] = None,
) -> None:
    """Work out the nodes and drives that a demand takes. Without one, show what the measured cluster serves.

    Examples:
      cephra size --ra micron-9300 --read-iops 5M --write-iops 500k --capacity 1PB
      cephra size --run latest --read-bandwidth 40GB/s --set sizing.spare_nodes=1
      cephra size --ra micron-9300 --capacity 2PB --protection 4+2 --survive host
      cephra size --ra micron-9200 --json
    """
    from cephra.diagnosis.analysis import Analysis
    from cephra.diagnosis.sizing import basis, count
    from cephra.diagnosis.sizing import protection as protecting
    from cephra.report.text import sizing_text

    if (ra is None) == (run is None):
        raise CephraError("Give either --ra NAME or --run RUN. `cephra ra list` and `cephra runs` list them.")
    given = {
        "read_iops": (read_iops, amounts.parse_iops),
        "write_iops": (write_iops, amounts.parse_iops),
        "read_bandwidth": (read_bandwidth, amounts.parse_bandwidth),
        "write_bandwidth": (write_bandwidth, amounts.parse_bandwidth),
        "capacity": (capacity, amounts.parse_capacity),
    }
    demands = {key: _amount(key, written, parse) for key, (written, parse) in given.items() if written is not None}
    for assignment in settings or []:
        if set(map(keys.folded, reading.assignment(assignment))) != {"sizing"}:
            raise CephraError(
                "--set: only keys under `sizing` apply; the figures hold for the cluster as it was measured"
            )
    known = chosen.catalog(site)
    if run is None:
        resolved = chosen.resolved(ra, site, settings)
        unfit = _borrowed(resolved.ra_file, known) if resolved.ra_file else None
        paper = resolved.paper.model_copy(update={"sizing": resolved.settings.sizing})
        measured = basis.of_paper(build(Resolved(paper, paper)), pool, unfit)
    else:
        analysis = Analysis(record.find(Workspace.find().runs, run))
        resolved = chosen.for_run(analysis.run["ra"], site, settings)
        measured = basis.of_run(analysis, pool)
    rules, conversion = resolved.settings.sizing, None
    if protection is not None:
        measured, conversion = protecting.converted(measured, protecting.parse(protection))
    protected = measured.target or measured.pool
    rules = rules if survive is None else protecting.surviving(survive, protected, rules)
    found = count.size(measured, rules, demands, apart)
    if found["nodes"] > MOST_HOSTS:
        deciding = found["decided_by"] or ""
        option = f"--{deciding.replace('_', '-')}" if deciding in demands else "cephra.sizing"
        raise CephraError(f"{option}: that takes {found['nodes']:,} hosts; the limit is {MOST_HOSTS:,}")
    found["conversion"] = conversion
    found["warnings"] += protecting.pause(protected, rules) if survive else []
    typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(sizing_text.lines(found)))


def _amount(key: str, written: str, parse: Callable[[str], float]) -> float:
    try:
        return parse(written)
    except ValueError as error:
        raise CephraError(f"--{key.replace('_', '-')}: {error}") from None


def _borrowed(path: Path, known: Catalog) -> str | None:
    """An RA that changes the cluster and keeps its parent's results has no figures of its own."""
    own = {keys.folded(key): value for key, value in reading.read(path).items()}
    if "published" in own:
        return None
    parents = own.get("extends") or []
    for parent in (known.parent(str(name), path) for name in (parents if isinstance(parents, list) else [parents])):
        if changed := " and ".join(sorted(own.keys() & {"hardware", "layout", "pools"})):
            return f"{path.stem} changes the {changed} of {parent.stem}, and has no `published` figures of its own"
        if why := _borrowed(parent, known):
            return why
    return None
