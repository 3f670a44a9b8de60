"""How a run measured, and how to measure the same again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import yaml
from pydantic import TypeAdapter, ValidationError

from cephra.diagnosis import preconditioning
from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.ra import catalog
from cephra.ra.resolve import Layer, resolve
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree, map_in
from cephra.report.sections import conditions
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures, iterations
from cephra.results.types import Result
from cephra.units import time_text

DESIGN = ("layout", "os", "ceph", "pools", "s3", "cephfs", "baseline", "benchmark", "allow_risky")


def _measured(analysis: Analysis) -> list[Result]:
    return iterations.valid([*analysis.run["points"], *analysis.run["failures"]])


def sentences(analysis: Analysis) -> Iterator[str]:
    """What was measured and how, as the run recorded it."""
    run, rig, results = analysis.run, analysis.rig, _measured(analysis)
    yield from conditions.baselines(run)
    if not results:
        return
    yield from preconditioning.sentences(analysis.survey)
    yield from conditions.images(results)
    if map_in(analysis.folder.stored("settings.json")).get("s3_endpoint"):
        yield "Objects that went to the site's own S3 endpoint are in that gateway's pools, not in those named here."
    yield from conditions.background_work(results)
    yield from conditions.caches(results, list(dict.fromkeys([*rig.osd_hosts, *rig.client_hosts])))
    yield from conditions.timing(results)
    yield from conditions.arithmetic(results)
    yield from conditions.checks(results)
    yield from conditions.repetitions(results)
    measured, planned = analysis.coverage
    if planned:
        yield f"Of {counted(planned, 'planned measurement')}, {measured} are valid."
    if retried := [result for result in run["retried"] if result["kind"] in ("ceph", "failure")]:
        yield f"{counted(len(retried), 'attempt')} had to be made again."


def workloads(analysis: Analysis) -> Table:
    """The workloads that have a valid result, with the loads and times that those had."""
    rows = []
    for name, results in iterations.grouped(_measured(analysis), lambda result: result["workload"]).items():
        first = results[0]
        sweeps = ((figures.block(each), str(each["clients"]), str(each["queue_depth"])) for each in results)
        rows.append(
            [
                name,
                first["tool"],
                first["mode"] + (f", {first['read_percent']}% reads" if first.get("read_percent") else ""),
                *(", ".join(dict.fromkeys(values)) for values in zip(*sweeps, strict=True)),
                _time_span([result.get("ramp_s") for result in results]),
                _time_span([result.get("measured_s") for result in results]),
            ]
        )
    return tabulate(("workload", "tool", "mode", "block", "clients", "queue depth", "ramp", "measured"), rows, left=6)


def _time_span(seconds: Sequence[float | None]) -> str:
    known = sorted(each for each in seconds if each)
    if not known:
        return ""
    ends = (time_text(round(each) or round(each, 1)) for each in (known[0], known[-1]))
    return " to ".join(dict.fromkeys(ends))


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
