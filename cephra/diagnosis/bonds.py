"""What a bond can carry. It chooses a port by a hash, so a pair of hosts may get only one of its ports."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.node.evidence.types import Nic
from cephra.node.inventory.types import Link

TCP_SHARE = 0.94
"""The share of a port's speed that is left after the headers of packets of 1,500 bytes."""
SPARE_SHARE = 0.001
"""The greatest share of its speed that a port carries when it only waits for another to fail."""


def estimate_capacity(link: Link, best_pair: float) -> float:
    """Estimate what a link carries to many hosts, from the most that it carried to one. Both are in bits a second."""
    one_port = link.get("port_bits_per_s")
    all_ports = link["bits_per_s"]
    if not one_port or not all_ports:
        return best_pair
    if best_pair <= one_port:
        return best_pair * all_ports / one_port
    return max(best_pair, TCP_SHARE * all_ports)


def find_working_ports(nics: Mapping[str, Nic], bond: str, direction: str) -> dict[str, Nic]:
    """Find the ports over which this bond is meant to spread what it receives (`rx`) or sends (`tx`)."""
    ports = {}
    for name, nic in nics.items():
        if nic.get("bond") != bond or not nic.get("bits_per_s") or is_spare(nic):
            continue
        if direction == "rx" and nic.get("bond_mode") == "balance-tlb":
            continue  # that mode receives on one port by design
        ports[name] = nic
    return ports


def is_spare(nic: Nic) -> bool:
    """Tell whether a NIC is a bond's port that stands by. If a run has not recorded that, any idle port may be one."""
    if "standby" in nic:
        return nic["standby"]
    carried = 8 * (nic.get("rx_bytes_per_s", 0) + nic.get("tx_bytes_per_s", 0))
    return "bond" in nic and carried < SPARE_SHARE * nic.get("bits_per_s", 0)
