"""The chapter How to reproduce it: the settings that plan the same run on other hosts, and the command."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import cast

import yaml
from pydantic import TypeAdapter, ValidationError

from cephra import services
from cephra.blocks import Block, Heading, Listing, Paragraph, code
from cephra.ra import catalog
from cephra.ra.resolve import Layer, resolve
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree, get_map
from cephra.report.section import Report, View, section
from cephra.results.run import Run

DESIGN_KEYS = ("layout", "os", "ceph", "pools", *services.SECTIONS, "baseline", "benchmark", "allow_risky")
"""The top keys of the settings that say what is built and measured, and not where."""
OWN_ORCHESTRATIONS = ("accept", "experiment", "tune")
"""The stages that orch.deploy does not have. Each has an orchestration of its name."""
INSTRUCTIONS = (
    "Make a working folder with ",
    code("cephra init"),
    ". In its ",
    code("site/site.sls"),
    ", give your own roles, networks and drives beside these settings. Sizes are in bytes and times in seconds.",
)


@section(View.DOCUMENTS)
def show_how_to_reproduce(report: Report) -> Iterator[Block]:
    """Give a site and a command that make the same run."""
    yield Heading("How to reproduce it", anchor="again")
    if report.is_live:
        yield Paragraph("This follows when the run has ended.")
        return
    yield Paragraph(INSTRUCTIONS)
    yield Listing(write_site(report.run))
    yield Paragraph("Then run:")
    yield Listing(f"salt-run state.orchestrate orch.{_name_orchestration(report.run)}")


def write_site(run: Run) -> str:
    """Return a site that plans what this run did, without its hosts and drives. A user's own RA is written out."""
    stored = get_map(run.stored("settings.json"))
    site: Map = {"ra": run.head.ra} if run.head.ra in catalog.list_shipped() else {}
    defaults = resolve(Layer("report", dict(site))).settings.model_dump(mode="json")
    version = run.head.ceph_version
    if version and "," not in version:  # a comma parts several versions
        site["cephadm"] = {"release": version}

    design = {key: _add_new_keys(key, stored[key]) for key in DESIGN_KEYS if key in stored}
    site |= _find_changes({key: defaults[key] for key in design}, design)
    benchmark = get_map(site.get("benchmark"))
    if "workloads" in benchmark:  # a site's own replace the RA's whole
        workloads = get_map(get_map(design["benchmark"])["workloads"])
        benchmark["workloads"] = {name: _find_changes({}, get_map(workload)) for name, workload in workloads.items()}

    if "tune" in run.head.stages:
        site["tune"] = _find_changes(defaults["tune"], get_map(stored["tune"]))
    if stored.get("experiment"):
        name = str(stored["experiment"])
        site["experiment"] = name
        site["experiments"] = {name: get_map(stored["experiments"])[name]}

    # None puts the innermost maps and lists on one line each. That would include a site that has only `ra`.
    flow_style = None if site.keys() - {"ra"} else False
    return yaml.safe_dump({"cephra": site}, sort_keys=False, default_flow_style=flow_style)


def _add_new_keys(key: str, stored: Tree) -> Tree:
    """Return a section of the stored settings with the defaults of the keys that cephra has gained since the run."""
    adapter: TypeAdapter[object] = TypeAdapter(Settings.model_fields[key].rebuild_annotation())
    try:
        return cast("Tree", adapter.dump_python(adapter.validate_python(stored), mode="json"))
    except ValidationError:  # it has a tool that is not installed here
        return stored


def _find_changes(base: Mapping[str, Tree], wanted: Mapping[str, Tree]) -> Map:
    """Return what gives `wanted` when it is merged onto `base`."""
    changes: Map = {}
    for key in {**wanted, **base}:
        before = base.get(key)
        after = wanted.get(key)
        if before == after:
            continue
        if isinstance(after, dict):
            changes[key] = _find_changes(before if isinstance(before, dict) else {}, after)
        else:
            changes[key] = after
    return changes


def _name_orchestration(run: Run) -> str:
    for name in OWN_ORCHESTRATIONS:
        if name in run.head.stages:
            return name
    return "deploy"
