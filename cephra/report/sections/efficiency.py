"""Each headline for each core, drive, terabyte, rack unit, watt and unit of cost; and the wear that it causes."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.diagnosis import bottleneck
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.plan.differences import TOLERANCE, is_model
from cephra.ra.sections.design import OwnHardware
from cephra.report.sections import why
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures

YEAR_S = 365.25 * 86400
LONGEST_LIFE = 100
"""In years. Beyond it, something else ends the drive."""


def raw_size(analysis: Analysis) -> int:
    survey = analysis.survey
    if survey.cluster:
        return sum(osd["size"] for osd in survey.cluster["osds"])
    return sum(drive["capacity"] for drive in survey.all_drives())


def _measured_watts(analysis: Analysis, point: CurvePoint) -> float | None:
    """Only if every OSD host has a meter."""
    each = [point.use.get(host, {}).get("watts", 0) for host in analysis.rig.osd_hosts]
    return sum(each) if all(each) else None


def per_unit(analysis: Analysis, own: OwnHardware) -> Table:
    hosts, inventory, rows = analysis.rig.osd_hosts, analysis.survey.inventory, []
    cores = sum(inventory[host]["cores"] for host in hosts) if inventory.keys() >= set(hosts) else None
    for line in analysis.headlines:
        width, stripes = bottleneck.spread(line.ours.test, analysis.rig)
        units = (
            cores,
            analysis.rig.drives,
            raw_size(analysis) * stripes / width / 1e12,
            (own.rack_units or 0) * len(hosts),
            _measured_watts(analysis, line.ours) or (own.watts or 0) * len(hosts),
            (own.cost or 0) * len(hosts) / 1000,
        )
        rows.append([line.label, *(line.ours.rate(count) if count else "" for count in units)])
    each = ("core", "drive", "usable TB", "rack unit", "watt", f"1,000 {own.currency or 'of cost'}")
    return tabulate(("workload", *(f"per {unit}" for unit in each)), rows)


def basis(analysis: Analysis, own: OwnHardware) -> str:
    said = "Only the OSD hosts count. Usable capacity is that of the drives, less replicas or parity."
    if analysis.rig.colocated:
        said += " The load ran on them too."
    unmetered = [line.label for line in analysis.headlines if not _measured_watts(analysis, line.ours)]
    if len(unmetered) < len(analysis.headlines):
        said += " Power is what the hosts' own meters read during each point."
        if unmetered and own.watts:
            said += f" For {', '.join(unmetered)} it is the {own.watts:g} W a host that the site gives."
        return said
    return said + (
        f" Power is the {own.watts:g} W a host that the site gives, and was not measured." if own.watts else ""
    )


def _endurance(analysis: Analysis, own: OwnHardware) -> float | None:
    """The paper's rating holds only for the paper's model and size."""
    drives, paper = analysis.survey.all_drives(), analysis.paper_hardware
    model, size = paper.get("drive"), paper.get("drive_size")
    alike = [
        model and size and is_model(d["model"], model) and abs(d["capacity"] / size - 1) < TOLERANCE for d in drives
    ]
    return own.data_sheet.endurance or (paper.get("data_sheet", {}).get("endurance") if alike and all(alike) else None)


def _writing(analysis: Analysis) -> Iterator[tuple[str, float, float]]:
    """Each headline that alone wrote data, with the bytes a second that the drives wrote, and that its clients did."""
    # The counters at a point's two ends fit its window better than the samples do.
    counted = {each["workload"]: each["written_per_byte"] for each in why.diagnosed(analysis)}
    shared = {each["name"] for each in analysis.run["points"] if any(load["write"] for load in each.get("beside", ()))}
    for line in analysis.headlines:
        point = line.ours
        by_clients = point.bytes_per_s * (1 - point.read_share)
        sampled = [point.use.get(host, {}).get("drive_write_bytes_per_s", 0) for host in analysis.rig.osd_hosts]
        if by_clients and all(sampled) and "trim" not in point.test["mode"] and point.test["name"] not in shared:
            yield line.label, (counted.get(line.label) or 0) * by_clients or sum(sampled), by_clients


def wear(analysis: Analysis, own: OwnHardware) -> Table:
    """From what the kernel wrote to the drives, so without what their firmware adds."""
    drives, rows = analysis.rig.drives, []
    endurance, raw = _endurance(analysis, own), raw_size(analysis)
    for label, written, by_clients in _writing(analysis) if raw else ():
        years = endurance and endurance / (written / drives) / YEAR_S
        rows.append(
            [
                label,
                f"{written / by_clients:.1f}",
                figures.throughput(written / drives),
                f"{written * 86400 / raw:,.1f}",
                "" if not years else f"{years:.1f} years" if years < LONGEST_LIFE else f"over {LONGEST_LIFE} years",
            ]
        )
    return tabulate(
        ("workload", "write amplification", "written to a drive", "drive writes a day", "life at this load"), rows
    )
