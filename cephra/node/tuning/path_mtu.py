"""Whether a packet of full size reaches a host and comes back. A switch that drops those says nothing."""

from __future__ import annotations

import os
import socket
import struct
import time

IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, DO_NOT_FRAGMENT = 10, 23, 2
TRIES = 5


def carries(address: str, mtu: int) -> bool:
    """Ping it, without needing ping."""
    six = ":" in address
    request, reply, header = (128, 129, 40) if six else (8, 0, 20)
    body = os.urandom(mtu - header - 8)
    packet = struct.pack("!BBHI", request, 0, 0, 0) + body
    words = sum(word for (word,) in struct.iter_unpack("!H", packet + bytes(len(packet) % 2)))
    packet = struct.pack("!BBHI", request, 0, 0xFFFF - words % 0xFFFF, 0) + body
    family, protocol = (socket.AF_INET6, socket.IPPROTO_ICMPV6) if six else (socket.AF_INET, socket.IPPROTO_ICMP)
    with socket.socket(family, socket.SOCK_RAW, protocol) as probe:
        level, option = (socket.IPPROTO_IPV6, IPV6_MTU_DISCOVER) if six else (socket.IPPROTO_IP, IP_MTU_DISCOVER)
        probe.setsockopt(level, option, DO_NOT_FRAGMENT)
        probe.settimeout(1)
        for _ in range(TRIES):
            try:
                probe.sendto(packet, (address, 0))
                deadline = time.monotonic() + 1
                while time.monotonic() < deadline:
                    answer = probe.recv(2**16)
                    if answer.endswith(body) and answer[-len(packet)] == reply:
                        return True
            except OSError:
                continue
    return False
