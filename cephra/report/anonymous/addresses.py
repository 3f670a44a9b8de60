"""Stand-ins for IP addresses and networks.

A report works out which link is on which network. So an address first becomes one of the range for documentation
that lies in the same networks, and gets a name like `address-3` only in the finished text.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

DOCUMENTATION = ipaddress.IPv6Network("2001:db8::/32")
BITS_FOR_SUBNETS = 12
RENUMBERED = re.compile(r"2001:db8[0-9a-f:]*?::(?:[0-9a-f]+|/\d+)")


def parse(text: str) -> Network | None:
    """Read a network, or an address as a network of one. Other text gives None."""
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


class Addresses:
    """Renumbers addresses and networks into the range for documentation, and names them in the end."""

    def __init__(self) -> None:
        self._networks: dict[Network, ipaddress.IPv6Network] = {}
        self._renumbered: dict[Network, str] = {}
        self._names: dict[str, str] = {}

    def keep_networks(self, networks: Iterable[str]) -> None:
        """Give these networks stand-ins that will hold the stand-ins of their members. Call it once, and first."""
        parsed = [network for network in map(parse, networks) if network]
        widest_first = sorted(dict.fromkeys(parsed), key=lambda network: network.prefixlen)
        for number, network in enumerate(widest_first, 1):
            enclosing = self._find_enclosing(network)
            length = enclosing.prefixlen + BITS_FOR_SUBNETS
            start = int(enclosing.network_address) + (number << (ipaddress.IPV6LENGTH - length))
            self._networks[network] = ipaddress.IPv6Network((start, length))
            self._names[str(self._networks[network])] = f"network-{number}"

    def renumber(self, address: Network, is_network: bool) -> str:
        """Return the stand-in of an address or a network. It is the same each time."""
        if is_network and address in self._networks:
            return str(self._networks[address])
        if address not in self._renumbered:
            number = len(self._names) + 1
            stand_in = str(self._find_enclosing(address).network_address + number)
            self._renumbered[address] = stand_in
            self._names[stand_in] = f"network-{number}" if is_network else f"address-{number}"
        return self._renumbered[address]

    def put_names(self, text: str) -> str:
        """Return the text with a name in place of each renumbered address."""
        return RENUMBERED.sub(lambda match: self._names.get(match[0], match[0]), text)

    def _find_enclosing(self, inner: Network) -> ipaddress.IPv6Network:
        """Return the stand-in of the narrowest network that holds this one."""
        for network, stand_in in reversed(self._networks.items()):
            if inner.network_address in network:
                return stand_in
        return DOCUMENTATION
