"""Puts the files together with their README, and writes them into a folder that holds nothing else."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path

import jinja2

from cephra import masking
from cephra.errors import CephraError
from cephra.formats.export import cluster, hosts, load
from cephra.node.tuning.catalog import FILES
from cephra.plan.build import Plan
from cephra.plan.cluster import layout, tuning
from cephra.plan.deviation import Deviation
from cephra.report.text import layout as text
from cephra.report.text.export import escaped
from cephra.units import size_text

MAX_DRIVES = 20_000
HIDDEN = masking.MASK

IsSecret = Callable[[str, str], bool]
"""By an option's name and its value."""


def files(plan: Plan, is_secret: IsSecret = masking.is_secret) -> dict[str, str]:
    """By their path in the folder."""
    if (drives := sum(plan.shape.drives)) > MAX_DRIVES:
        raise CephraError(f"The plan has {drives:,} drives; the limit for an export is {MAX_DRIVES:,}")
    plan = _without_conducted(_without_secrets(plan, is_secret))
    survey = hosts.assumed(plan)
    found = {
        **cluster.files(plan, survey),
        **({} if plan.settings.is_existing else load.on_drives(plan)),
        **load.on_cluster(plan, survey.hosts("client")),
    }
    return {"README.md": _readme(plan, found), **found}


def write(folder: Path, texts: Mapping[str, str]) -> None:
    """No file is made executable."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CephraError(f"{folder} exists and is not an empty folder. Name a new one; nothing is overwritten")
    for name, content in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as stream:
            stream.write(content)


def _without_secrets(plan: Plan, is_secret: IsSecret) -> Plan:
    config = {
        who: {name: value for name, value in options.items() if not is_secret(name, value)}
        for who, options in plan.config.items()
    }
    deviations = plan.deviations + [
        Deviation(f"ceph.config.{who}.{name}", HIDDEN, "not exported", "it is a secret; set it by hand")
        for who, options in plan.config.items()
        for name in options
        if name not in config[who]
    ]
    return replace(plan, config=config, deviations=deviations)


def _without_conducted(plan: Plan) -> Plan:
    """A file cannot react to what it measures, nor stop an OSD."""
    left_out = dict.fromkeys(point.workload for point in plan.points if point.latency_limit or point.failure)
    shortened = dict.fromkeys(point.workload for point in plan.points if point.until_steady)
    added = [
        Deviation(f"benchmark.workloads.{name}", planned, exported, "only a run of cephra can do that")
        for names, planned, exported in (
            (left_out, "a search or a failure", "not exported"),
            (shortened, "until steady", "full length"),
        )
        for name in names
    ]
    points = [point for point in plan.points if point.workload not in left_out]
    return replace(plan, points=points, deviations=[*plan.deviations, *added])


def _readme(plan: Plan, found: Mapping[str, str]) -> str:
    loader = jinja2.PackageLoader("cephra.formats.export")
    templates = jinja2.Environment(
        loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined, autoescape=jinja2.select_autoescape()
    )
    templates.filters["escaped"] = escaped
    in_files = ("sysctl", "open_files", *FILES)
    return templates.get_template("export.md").render(
        plan=plan,
        settings=plan.settings,
        found=found,
        blank=hosts.BLANK,
        blanks=[name for name, content in found.items() if hosts.BLANK in content],
        variable=load.DRIVE,
        has_drives=any(name.startswith("drives/") for name in found),
        by_hand={key: value for key, value in tuning.wanted(plan.settings).items() if not key.startswith(in_files)},
        is_divided=layout.volume_count(plan.layout) > 1,
        read_ahead={
            point.workload: size_text(point.read_ahead) for point in plan.points if point.read_ahead is not None
        },
        image=f" --image {shlex.quote(image)}" if (image := plan.settings.cephadm.image_name) else "",
        deviations=text.deviations([asdict(each) for each in plan.deviations]),
    )
