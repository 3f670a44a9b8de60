"""Parts that have come up slower than they are built for. The inventory tells, so these need no load."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from cephra.diagnosis import siblings
from cephra.diagnosis.case import Case
from cephra.diagnosis.rule import PRACTICE, Rule, Sign
from cephra.diagnosis.rules.links import SLOW
from cephra.diagnosis.siblings import Gap
from cephra.node.evidence.types import Nic
from cephra.node.inventory import pcie
from cephra.units import rate_text

PCIE = Rule(
    "pcie_link",
    "A PCIe link is slower than its device needs",
    "Reseat it, or move it to a slot with more lanes. `lspci -vv` shows LnkSta beside LnkCap.",
    PRACTICE,
)


@PCIE.in_run
def _drive_trained_low(case: Case) -> Iterator[Sign]:
    """Drives that all sit in slots of an older generation are by design."""
    links = {
        (host, drive["id"]): (drive["path"], drive["model"], drive["pcie"])
        for host in case.survey.hosts("osd")
        for drive in case.survey.drives(host)
        if drive["pcie"]
    }
    for point in case.points[-1:]:
        for host, own in point.hosts.items():
            working = own.get("drives", {}).items()
            links |= {(host, name): (d["path"], d.get("model", ""), d["pcie"]) for name, d in working if "pcie" in d}
    best = {model: link for _, model, link in sorted(links.values(), key=lambda each: pcie.bytes_per_s(each[2]))}
    for (host, serial), (path, model, link) in links.items():
        if (gap := Gap(pcie.bytes_per_s(link), pcie.bytes_per_s(best[model]))).value < gap.usual:
            said = f"{path} of {host} has a link of {link}, and others of its model {best[model]}"
            yield Sign((host,), said, gap, None, f"drive {path}", serial)


@PCIE.in_run
def _nic_in_a_narrow_slot(case: Case) -> Iterator[Sign]:
    for point in case.points[-1:]:
        for host, own in point.hosts.items():
            for ports in _cards(own.get("nics", {})):
                link = next(iter(ports.values()))["pcie"]
                carried = 8 * pcie.bytes_per_s(link)
                needed = sum(nic.get("bits_per_s", 0) for nic in ports.values())
                if carried >= needed:
                    continue
                names = ", ".join(ports)
                if len(ports) == 1:
                    said = f"{names} of {host} runs at {rate_text(needed)}, and its link of {link}"
                else:
                    said = f"{names} of {host} run at {rate_text(needed)} together, and their one link of {link}"
                yield Sign((host,), f"{said} carries {rate_text(carried)}", Gap(carried, needed), None, f"link {names}")


def _cards(nics: Mapping[str, Nic]) -> list[dict[str, Nic]]:
    """The ports that work at the same time, grouped by the PCIe link that they share."""
    cards: dict[str, dict[str, Nic]] = {}
    counted = set()
    for name, nic in sorted(nics.items()):
        card = nic.get("pci_bus", name)
        physical_port = (card, nic.get("physical_port", name))
        if "pcie" not in nic or physical_port in counted:
            continue
        counted.add(physical_port)
        # A spare takes the place of another port, so its link needs to carry it alone.
        cards.setdefault(name if nic.get("standby") else card, {})[name] = nic
    return list(cards.values())


@SLOW.in_run
def _negotiated_low(case: Case) -> Iterator[Sign]:
    """Among the OSD hosts, which should be alike. Load hosts often are not."""
    for network in {name for _, name in case.hardware.nominal}:
        speeds = {h: rate for (h, name), rate in case.hardware.nominal.items() if name == network}
        for host, gap in siblings.below({h: speeds[h] for h in case.hardware.osd_hosts if h in speeds}, 1.5):
            said = f"{host} has {rate_text(8 * gap.value)} on the {network} network,"
            said += f" and its siblings {rate_text(8 * gap.usual)}"
            yield Sign((host,), said, gap, None, case.interfaces(host))
