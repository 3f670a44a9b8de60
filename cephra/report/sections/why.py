"""The diagnosis as tables and sentences. The terminal, the page and the Markdown all show these."""

from __future__ import annotations

from cephra.diagnosis import bottleneck
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import Curve
from cephra.diagnosis.diagnosis import WorkloadDiagnosis, place
from cephra.diagnosis.findings import Finding
from cephra.english import counted
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures
from cephra.results.folder import Accepted

SHOWN = 10
PARTS = {
    "client": "client",
    "network": "network",
    "osd_queue": "OSD queue",
    "osd": "OSD",
    "replication": "replication",
    "drive": "drive",
}
CEILINGS = (bottleneck.DRIVES, bottleneck.NETWORK, bottleneck.OSD_CPU, bottleneck.CLIENT_CPU, bottleneck.SHARED_CPU)


def verdict(accepted: Accepted) -> str:
    if accepted["parts"]:
        return f"FAIL: {counted(len(accepted['parts']), 'part')} to look at"
    return "PASS: no part stands out" if accepted["passed"] else "FAIL: not every test was finished"


def heading(finding: Finding) -> str:
    return finding["summary"] + (f": {where}" if (where := place(finding)) else "")


def weight(finding: Finding) -> str:
    cost = f"; costs up to about {finding['cost']:.0%}" if (finding["cost"] or 0) >= 0.01 else ""
    limited = f"; limits {', '.join(dict.fromkeys(finding['workloads']))}" if finding["kind"] == "limit" else ""
    return f"{finding['cause']}; {finding['sureness']}{cost}{limited}"


def details(finding: Finding) -> list[tuple[str, str]]:
    test = None if finding["test"] == finding["advice"] else finding["test"]
    said = {"Evidence": finding["evidence"], "Next": finding["advice"], "To be sure": test, "Source": finding["source"]}
    return [(label, text) for label, text in said.items() if text]


def diagnosed(analysis: Analysis) -> list[WorkloadDiagnosis]:
    """While a run goes on its evidence is not read, as the page is drawn again after every point."""
    return [] if analysis.run["status"] == "running" else analysis.diagnosis["workloads"]


def bottleneck_of(analysis: Analysis, curve: Curve) -> str:
    limit = analysis.limit_of(curve)
    own = [each for each in diagnosed(analysis) if each["point"] == curve.peak.test["name"]]
    return own[0]["limited_by"] if own and own[0]["cause"] != "unclear" else limit.part


def time_spent(analysis: Analysis) -> Table:
    rows = []
    for each in analysis.diagnosis["workloads"]:
        if (spent := each["time_s"]) and (whole := each["lat_mean_s"]):
            seconds = {str(key): value for key, value in spent.items() if isinstance(value, float | int)}
            shares = [f"{seconds[key] / sum(seconds.values()):.0%}" for key in PARTS]
            written = f"{each['written_per_byte']:.1f}" if each["written_per_byte"] else ""
            rows.append([each["workload"], figures.latency(whole), *shares, written])
    return tabulate(("workload", "mean", *PARTS.values(), "written per byte"), rows)


def ceilings(analysis: Analysis) -> Table:
    rows = []
    for line, each in zip(analysis.headlines, analysis.diagnosis["workloads"], strict=True):
        most = {ceiling["part"]: line.ours.rate(ceiling["utilisation"]) for ceiling in each["ceilings"]}
        rows.append([line.label, each["limited_by"], line.ours.rate(), *(most.get(part, "") for part in CEILINGS)])
    return tabulate(("workload", "limited by", "reached", *CEILINGS), rows, left=2)
