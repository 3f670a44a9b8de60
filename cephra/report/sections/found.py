"""Hardware, software and tuning, as a run found them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.node.inventory.types import ExistingCluster
from cephra.plan import roles
from cephra.ra.schema import Pool
from cephra.report.text.layout import Table, tabulate
from cephra.results import iterations
from cephra.units import rate_text, size_text

NAMED = 4


def _alike(rows: Iterable[tuple[str, tuple[str, ...]]]) -> list[list[str]]:
    """Hosts with the same facts share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for host, facts in rows:
        groups.setdefault(facts, []).append(host)
    return [
        [", ".join(hosts) if len(hosts) <= NAMED else f"{hosts[0]} and {len(hosts) - 1} more", *facts]
        for facts, hosts in groups.items()
    ]


def _tally(texts: Iterable[str]) -> str:
    return "; ".join(f"{count} \N{MULTIPLICATION SIGN} {text}" for text, count in Counter(texts).items())


def hardware(analysis: Analysis) -> Table:
    survey, rows = analysis.survey, []
    for host, facts in survey.inventory.items():
        drives = (
            " ".join(filter(None, (d["model"] or "drive", size_text(d["capacity"]), d["firmware"], d["pcie"])))
            for d in survey.drives(host)
        )
        links = {link["interface"]: link for link in facts["addresses"] if link["bits_per_s"]}.values()
        switches = ", ".join(name for name in ("iommu", "c_states", "mitigations") if facts.get(name))
        described = (
            ", ".join(role for role in roles.of(survey.members, host) if role not in ("admin", "mgr")),
            f"{facts['cpu']}; {counted(facts['cores'], 'core')}, {counted(facts['threads'], 'thread')}, "
            f"{counted(facts['numa_nodes'], 'NUMA node')}{switches and f'; on: {switches}'}",
            f"{facts['memory'] / 2**30:.0f} GiB",
            _tally(drives),
            _tally(f"{rate_text(link['bits_per_s'] or 0)}, MTU {link['mtu']}" for link in links),
        )
        rows.append((host, described))
    return tabulate(("hosts", "roles", "processor", "memory", "drives", "links"), _alike(rows), left=6)


def software(analysis: Analysis) -> Table:
    versions = analysis.run.get("versions", {})
    rows = [
        (host, (facts["os"], facts["kernel"], facts.get("salt", ""), "; ".join(versions.get(host, {}).values())))
        for host, facts in analysis.survey.inventory.items()
    ]
    return tabulate(("hosts", "system", "kernel", "Salt", "tools"), _alike(rows), left=5)


def has_seen_cluster(analysis: Analysis) -> bool:
    """False for a run that ended before there were OSDs, or that measured only drives and the network."""
    run = analysis.run
    return any((analysis.survey.cluster, run.get("cluster"), run["points"], run["failures"], run["osd_bench"]))


def cluster(analysis: Analysis) -> Table:
    plan, seen = analysis.plan, analysis.run.get("cluster")
    layout = plan["layout"]
    db = f", {layout['db_percent']:g}% for each DB" if layout["db_percent"] else ""
    made = "of a cluster that cephra did not build" if plan.get("existing") else f"by {layout['method']}{db}"
    rows = [["OSDs", f"{plan['osds']} on {counted(plan['drives'], 'drive')}, {made}"]]
    if discovered := analysis.survey.cluster:
        rows += _discovered(discovered)
    planned = "" if analysis.run["points"] or analysis.run["failures"] else "planned "
    for name, pool in plan["pools"].items():
        rows.append([f"{planned}pool {name}", f"{Pool.model_validate(pool).protection_text()}, {pool['pg_num']:,} PGs"])
    if plan["data"]["images"]:
        rows.append([f"{planned}images", f"{plan['data']['images']} of {size_text(plan['data']['image_size'])}"])
    if plan["data"]["objects_size"]:
        rows.append([f"{planned}objects to read", size_text(plan["data"]["objects_size"])])
    if seen:
        rows.append(["Ceph", "; ".join(seen["versions"]["overall"])])
        rows.append(["scheduler", seen["scheduler"]])
        rows.append(["health at the end", ", ".join([seen["health"]["status"], *seen["health"]["checks"]])])
    return tabulate(("cluster" if has_seen_cluster(analysis) else "planned cluster", ""), rows, left=2)


def _discovered(cluster: ExistingCluster) -> list[list[str]]:
    """The OSD hosts as their OSDs describe them."""
    described = []
    for host in roles.in_order(osd["host"] for osd in cluster["osds"]):
        own = [osd for osd in cluster["osds"] if osd["host"] == host]
        osds = _tally(" ".join(filter(None, (o["class"], "OSD of", size_text(o["size"]), o["model"]))) for o in own)
        facts = f"{own[0]['cpu']}; {own[0]['memory'] / 2**30:.0f} GiB; Linux {own[0]['kernel']}; {osds}"
        described.append((host, (facts,)))
    others = [pool["name"] for pool in cluster["pools"] if not pool["ours"]]
    return [
        *_alike(described),
        ["monitors", ", ".join(cluster["monitors"])],
        ["CRUSH rule", f"{cluster['rule']['name']}, by {cluster['rule']['failure_domain']}"],
        ["other pools", ", ".join(others) or "none"],
    ]


def system_tuning(analysis: Analysis) -> Table:
    """As planned, since another run may have set them. A host that refused a setting is among the deviations."""
    system = analysis.plan["os"]
    wanted = {**(sysctl if isinstance(sysctl := system.get("sysctl"), dict) else {}), **system, "sysctl": None}
    rows = [
        [key, " ".join(value) if isinstance(value, list) else str(value)]
        for key, value in wanted.items()
        if value not in (None, [])
    ]
    refused = {
        each["key"].removeprefix("os.").removeprefix("sysctl."): each["reason"] for each in analysis.run["deviations"]
    }
    return tabulate(
        ("system setting", "planned value", "not as written"), ([*row, refused.get(row[0], "")] for row in rows), left=3
    )


def ceph_options(analysis: Analysis) -> Table:
    """From the cluster itself, once the run has ended; until then, as planned."""
    rows = [[who, name, value] for who, options in analysis.plan["config"].items() for name, value in options.items()]
    heading = "planned value"
    if seen := analysis.run.get("cluster"):
        # An existing cluster has its own values back by the time that it is asked.
        borrowed = rows if analysis.plan.get("existing") and analysis.run["points"] else []
        rows = [[row["section"], row["name"], row["value"]] for row in seen["config"]]
        rows += [[who, name, f"{value}, only during the test"] for who, name, value in borrowed]
        heading = "value at the end"
    # The papers turn some forty kinds of logging off, which would fill a page.
    alike = iterations.grouped(rows, lambda row: (row[0], row[1].startswith("debug_") or row[1], row[2]))
    rows = [[who, ", ".join(row[1] for row in own), value] for (who, _, value), own in alike.items()]
    return tabulate(("for", "Ceph option", heading), rows, left=3)
