"""The chapter The cluster: its hosts, their software and Ceph, as the run found them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from cephra.blocks import Block, Heading, Table, tabulate, under_heading
from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.node.inventory.types import ExistingCluster, Inventory
from cephra.plan import roles
from cephra.plan.survey import Survey
from cephra.report.section import Report, View, section
from cephra.report.sections import rack
from cephra.report.wording import format_memory, join_known
from cephra.results.stored import StoredPlan
from cephra.stats import iterations
from cephra.units import format_rate, size_text

MOST_NAMED_HOSTS = 4
UNLISTED_ROLES = ("admin", "mgr")
SWITCHES = {"iommu": "IOMMU", "c_states": "C-states", "mitigations": "mitigations"}
"""The keys of the inventory that say whether something is on that costs speed, each with its name."""


@section(View.DOCUMENTS)
def show_cluster(report: Report) -> Iterator[Block]:
    """Draw the cluster, count its parts, and describe its hardware and software."""
    analysis = report.analysis
    yield Heading("The cluster", anchor="found")
    yield rack.draw_rack(analysis)
    yield from under_heading(Heading("Bill of materials", 2), rack.tabulate_materials(analysis))
    yield Heading("Hardware and software, as found", 2)
    yield _tabulate_hardware(analysis.survey)
    yield _tabulate_software(analysis)
    yield tabulate_cluster(analysis)


def has_seen_cluster(analysis: Analysis) -> bool:
    """Say whether there was a cluster. A run may end before there are OSDs, or measure only drives and the network."""
    run = analysis.run
    return any((analysis.survey.cluster, run.head.cluster, run.points, run.failures, run.osd_bench))


def _merge_alike_hosts(facts_by_host: Mapping[str, tuple[str, ...]]) -> list[list[str]]:
    """Give the hosts with the same facts one row."""
    rows = []
    for facts, hosts in iterations.group_by(facts_by_host, lambda host: facts_by_host[host]).items():
        names = ", ".join(hosts) if len(hosts) <= MOST_NAMED_HOSTS else f"{hosts[0]} and {len(hosts) - 1} more"
        rows.append([names, *facts])
    return rows


def _tally(parts: Iterable[str]) -> str:
    return "; ".join(f"{count} \N{MULTIPLICATION SIGN} {part}" for part, count in Counter(parts).items())


def _tabulate_hardware(survey: Survey) -> Table:
    facts_by_host = {}
    for host, inventory in survey.inventory.items():
        host_roles = [role for role in roles.list_roles(survey.members, host) if role not in UNLISTED_ROLES]
        drives = [
            join_known((drive["model"] or "drive", size_text(drive["capacity"]), drive["firmware"], drive["pcie"]), " ")
            for drive in survey.drives(host)
        ]
        links = {
            address["interface"]: f"{format_rate(address['bits_per_s'])}, MTU {address['mtu']}"
            for address in inventory["addresses"]
            if address["bits_per_s"]
        }
        facts_by_host[host] = (
            ", ".join(host_roles),
            _describe_processor(inventory),
            format_memory(inventory["memory"]),
            _tally(drives),
            _tally(links.values()),
        )
    header = ("hosts", "roles", "processor", "memory", "drives", "links")
    return tabulate(header, _merge_alike_hosts(facts_by_host), text_columns=len(header))


def _describe_processor(inventory: Inventory) -> str:
    counts = [
        counted(inventory["cores"], "core"),
        counted(inventory["threads"], "thread"),
        counted(inventory["numa_nodes"], "NUMA node"),
    ]
    description = f"{inventory['cpu']}; {', '.join(counts)}"
    switched_on = [name for key, name in SWITCHES.items() if inventory.get(key)]
    if switched_on:
        description += f"; on: {', '.join(switched_on)}"
    return description


def _tabulate_software(analysis: Analysis) -> Table:
    facts_by_host = {}
    for host, inventory in analysis.survey.inventory.items():
        tools = "; ".join(analysis.run.head.versions.get(host, {}).values())
        facts_by_host[host] = (inventory["os"], inventory["kernel"], inventory.get("salt", ""), tools)
    header = ("hosts", "system", "kernel", "Salt", "tools")
    return tabulate(header, _merge_alike_hosts(facts_by_host), text_columns=len(header))


def tabulate_cluster(analysis: Analysis) -> Table:
    """Describe the OSDs, the pools, the test data and Ceph. What only the plan tells of is marked as planned."""
    run = analysis.run
    plan = run.plan
    rows = [["OSDs", _describe_osds(plan)]]
    if analysis.survey.cluster:
        rows += _describe_existing_cluster(analysis.survey.cluster)

    planned = "" if run.points or run.failures else "planned "
    for name, pool in plan.pools.items():
        rows.append([f"{planned}pool {name}", f"{pool.protection_text()}, {pool.pg_num:,} PGs"])
    if plan.data.images:
        rows.append([f"{planned}images", f"{plan.data.images} of {size_text(plan.data.image_size)}"])
    if plan.data.objects_size:
        rows.append([f"{planned}objects to read", size_text(plan.data.objects_size)])

    at_end = run.head.cluster
    if at_end:
        rows.append(["Ceph", "; ".join(at_end["versions"]["overall"])])
        rows.append(["scheduler", at_end["scheduler"]])
        rows.append(["health at the end", ", ".join([at_end["health"]["status"], *at_end["health"]["checks"]])])
    return tabulate(("cluster" if has_seen_cluster(analysis) else "planned cluster", ""), rows, text_columns=2)


def _describe_osds(plan: StoredPlan) -> str:
    size = f"{plan.osds} on {counted(plan.drives, 'drive')}"
    if plan.existing:
        return f"{size}, of a cluster that cephra did not build"
    if plan.layout.db_percent:
        return f"{size}, by {plan.layout.method}, {plan.layout.db_percent:g}% for each DB"
    return f"{size}, by {plan.layout.method}"


def _describe_existing_cluster(cluster: ExistingCluster) -> list[list[str]]:
    """Describe the OSD hosts as their OSDs do, since they may have no minion; and then the rest of the cluster."""
    facts_by_host = {}
    for host in roles.sort_naturally(osd["host"] for osd in cluster["osds"]):
        osds = [osd for osd in cluster["osds"] if osd["host"] == host]
        kinds = [join_known((osd["class"], "OSD of", size_text(osd["size"]), osd["model"]), " ") for osd in osds]
        first = osds[0]
        facts = f"{first['cpu']}; {format_memory(first['memory'])}; Linux {first['kernel']}; {_tally(kinds)}"
        facts_by_host[host] = (facts,)
    other_pools = [pool["name"] for pool in cluster["pools"] if not pool["ours"]]
    return [
        *_merge_alike_hosts(facts_by_host),
        ["monitors", ", ".join(cluster["monitors"])],
        ["CRUSH rule", f"{cluster['rule']['name']}, by {cluster['rule']['failure_domain']}"],
        ["other pools", ", ".join(other_pools) or "none"],
    ]
