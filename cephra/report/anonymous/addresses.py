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
    """An address is a network of one."""
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


class Addresses:
    def __init__(self, networks: Iterable[str]) -> None:
        """`networks` are those whose members must stay their members."""
        self._networks: dict[Network, ipaddress.IPv6Network] = {}
        self._renumbered: dict[Network, str] = {}
        self._names: dict[str, str] = {}
        widest_first = sorted(dict.fromkeys(filter(None, map(parse, networks))), key=lambda each: each.prefixlen)
        for number, network in enumerate(widest_first, 1):
            around = self._around(network)
            length = around.prefixlen + BITS_FOR_SUBNETS
            start = int(around.network_address) + (number << (128 - length))
            self._networks[network] = ipaddress.IPv6Network((start, length))
            self._names[str(self._networks[network])] = f"network-{number}"

    def renumbered(self, address: Network, is_network: bool) -> str:
        if is_network and address in self._networks:
            return str(self._networks[address])
        if address not in self._renumbered:
            number = len(self._names) + 1
            self._renumbered[address] = str(self._around(address).network_address + number)
            self._names[self._renumbered[address]] = f"{'network' if is_network else 'address'}-{number}"
        return self._renumbered[address]

    def named(self, text: str) -> str:
        """The text with a name in place of each renumbered address."""
        return RENUMBERED.sub(lambda found: self._names.get(found[0], found[0]), text)

    def _around(self, inner: Network) -> ipaddress.IPv6Network:
        """The stand-in of the narrowest network that holds it."""
        for network, stand_in in reversed(self._networks.items()):
            if inner.network_address in network:
                return stand_in
        return DOCUMENTATION
