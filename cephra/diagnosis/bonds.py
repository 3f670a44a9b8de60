"""What a bond can carry. It chooses a port by a hash, so a pair of hosts may get only one of its ports."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.node.evidence.types import Nic
from cephra.node.inventory.types import Link

TCP_SHARE = 0.94
"""Of a port's speed, after the headers of packets of 1,500 bytes."""
SPARE_SHARE = 0.001
"""Of its speed, the most that a port carries when it only waits for another to fail."""


def capacity(link: Link, best_pair: float) -> float:
    """What a link carries to many hosts, from the most that it carried to one. Both are in bits a second."""
    one_port, all_ports = link.get("port_bits_per_s"), link["bits_per_s"]
    if not one_port or not all_ports:
        return best_pair
    if best_pair <= one_port:
        return best_pair * all_ports / one_port
    return max(best_pair, TCP_SHARE * all_ports)


def sharing_ports(nics: Mapping[str, Nic], bond: str, way: str) -> dict[str, Nic]:
    """The ports over which this bond is meant to spread what it receives (`rx`) or sends (`tx`)."""
    ports = {}
    for name, nic in nics.items():
        receives_on_one_port = way == "rx" and nic.get("bond_mode") == "balance-tlb"
        if nic.get("bond") == bond and nic.get("bits_per_s") and not is_spare(nic) and not receives_on_one_port:
            ports[name] = nic
    return ports


def is_spare(nic: Nic) -> bool:
    """Whether it is a bond's port that stands by. Where a run has not recorded that, any idle port may be one."""
    if "standby" in nic:
        return nic["standby"]
    carried = 8 * (nic.get("rx_bytes_per_s", 0) + nic.get("tx_bytes_per_s", 0))
    return "bond" in nic and carried < SPARE_SHARE * nic.get("bits_per_s", 0)
