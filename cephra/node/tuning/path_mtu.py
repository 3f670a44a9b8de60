"""Pings, without needing ping: whether a packet of full size comes back, and how long a small one takes."""

from __future__ import annotations

import os
import socket
import statistics
import struct
import time

IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, DO_NOT_FRAGMENT = 10, 23, 2
TRIES = 5
PINGS, SMALL, PATIENCE_S = 15, 84, 0.2


def carries(address: str, mtu: int) -> bool:
    """A switch that drops large packets says nothing."""
    return any(_echo(address, mtu, 1) is not None for _ in range(TRIES))


def round_trip_s(address: str) -> float | None:
    """The median. None for a host that answers no ping."""
    times: list[float] = []
    for tried in range(PINGS):
        if tried >= 2 and not times:
            return None
        times += filter(None, [_echo(address, SMALL, PATIENCE_S)])
    return statistics.median(times)


def _echo(address: str, size: int, timeout_s: float) -> float | None:
    six = ":" in address
    request, reply, header = (128, 129, 40) if six else (8, 0, 20)
    body = os.urandom(size - header - 8)
    packet = struct.pack("!BBHI", request, 0, 0, 0) + body
    words = sum(word for (word,) in struct.iter_unpack("!H", packet + bytes(len(packet) % 2)))
    packet = struct.pack("!BBHI", request, 0, 0xFFFF - words % 0xFFFF, 0) + body
    family, protocol = (socket.AF_INET6, socket.IPPROTO_ICMPV6) if six else (socket.AF_INET, socket.IPPROTO_ICMP)
    with socket.socket(family, socket.SOCK_RAW, protocol) as probe:
        level, option = (socket.IPPROTO_IPV6, IPV6_MTU_DISCOVER) if six else (socket.IPPROTO_IP, IP_MTU_DISCOVER)
        probe.setsockopt(level, option, DO_NOT_FRAGMENT)
        probe.settimeout(timeout_s)
        try:
            sent = time.monotonic()
            probe.sendto(packet, (address, 0))
            while time.monotonic() - sent < timeout_s:
                answer = probe.recv(2**16)
                if answer.endswith(body) and answer[-len(packet)] == reply:
                    return time.monotonic() - sent
        except OSError:
            pass
    return None
