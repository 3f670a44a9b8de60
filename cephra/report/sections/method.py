"""How a run measured, and how to measure the same again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import cast

import yaml
from pydantic import TypeAdapter, ValidationError

from cephra.ra import catalog
from cephra.ra.resolve import Layer, resolve
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree, map_in
from cephra.ra.units import counted, in_words, time_text
from cephra.report.model.analysis import Analysis
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures, iterations

DESIGN = ("layout", "os", "ceph", "pools", "s3", "cephfs", "baseline", "benchmark", "allow_risky")


def sentences(analysis: Analysis) -> Iterator[str]:
    run, plan = analysis.run, analysis.plan
    kinds = {
        "each bare drive with fio": run["drives"],
        "the network with iperf3": run["network"],
        "each OSD by itself": run["osd_bench"],
    }
    if first := [kind for kind, results in kinds.items() if results]:
        yield f"The baselines measured {in_words(first)}."
    if not (points := iterations.valid(run["points"])):
        return
    dropped = " Caches were dropped before each." if any(point.get("drop_caches_s") for point in points) else ""
    yield f"Each point was planned with {counted(plan['iterations'], 'iteration')}.{dropped}"
    if skews := [point["start_skew_s"] for point in points if "start_skew_s" in point]:
        yield f"All clients of a point were released together, within {figures.latency(max(skews))}."
    yield "Rates are summed over the clients, and percentiles come from their merged histograms. No ramp is counted."
    if checks := dict.fromkeys(each["name"] for point in points for each in point.get("checks", ()) if each["passed"]):
        yield f"A measurement counts only if it passes its checks: {', '.join(checks)}."
    measured, planned = analysis.coverage
    retried = f", and {len(run['retried'])} had to be tried again" if run["retried"] else ""
    yield from [f"Of {counted(planned, 'planned measurement')}, {measured} are valid{retried}."] if planned else ()


def workloads(analysis: Analysis) -> Table:
    rows = []
    for name, points in iterations.grouped(analysis.plan["points"], lambda point: point["workload"]).items():
        first = points[0]
        sweeps = ((figures.block(point), str(point["clients"]), str(point["queue_depth"])) for point in points)
        rows.append(
            [
                name,
                first["tool"],
                first["mode"] + (f", {first['read_percent']}% reads" if first.get("read_percent") else ""),
                *(", ".join(dict.fromkeys(values)) for values in zip(*sweeps, strict=True)),
                time_text(first["ramp_s"]) if first["ramp_s"] else "",
                time_text(first["runtime_s"]),
            ]
        )
    return tabulate(("workload", "tool", "mode", "block", "clients", "queue depth", "ramp", "measured"), rows, left=6)


def site(analysis: Analysis) -> str:
    """A site that plans what this run did, without its hosts and drives. An RA of the user's own is written out."""
    run, stored = analysis.run, map_in(analysis.folder.stored("settings.json"))
    own: Map = {"ra": run["ra"]} if run["ra"] in catalog.shipped() else {}
    base = resolve(Layer("report", dict(own))).settings.model_dump(mode="json")
    if (version := run["ceph_version"]) and "," not in version:
        own["cephadm"] = {"release": version}
    designed = {key: _with_defaults(key, stored[key]) for key in DESIGN if key in stored}
    own |= _changed({key: base[key] for key in designed}, designed)
    if "workloads" in (benchmark := map_in(own.get("benchmark"))):  # a site's own replace the RA's whole
        workloads = map_in(map_in(designed["benchmark"])["workloads"])
        benchmark["workloads"] = {name: _changed({}, map_in(each)) for name, each in workloads.items()}
    if "tuning" in run:
        own["tune"] = _changed(base["tune"], map_in(stored["tune"]))
    if name := stored.get("experiment"):
        own |= {"experiment": str(name), "experiments": {str(name): map_in(stored["experiments"])[str(name)]}}
    return yaml.safe_dump({"cephra": own}, sort_keys=False, default_flow_style=None if own.keys() - {"ra"} else False)


def _with_defaults(key: str, stored: Tree) -> Tree:
    """Of the keys that have been added since the run."""
    kind: TypeAdapter[object] = TypeAdapter(Settings.model_fields[key].annotation or object)
    try:
        return cast("Tree", kind.dump_python(kind.validate_python(stored), mode="json"))
    except ValidationError:  # it has a tool that is not installed here
        return stored


def _changed(base: Mapping[str, Tree], own: Mapping[str, Tree]) -> Map:
    """What gives `own` when merged onto `base`."""
    found: Map = {}
    for key in {**own, **base}:
        before, after = base.get(key), own.get(key)
        if before != after:
            found[key] = (
                _changed(before if isinstance(before, dict) else {}, after) if isinstance(after, dict) else after
            )
    return found


def command(analysis: Analysis) -> str:
    stages = analysis.run["stages"]
    name = next((each for each in ("accept", "experiment", "tune") if each in stages), "deploy")
    return f"salt-run state.orchestrate orch.{name}"
