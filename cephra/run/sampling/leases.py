"""Keeps the hosts' leases from running out while the conductor lives. `cephra.node.bench.lease` is the hosts' side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from cephra.master.fleet import Fleet
from cephra.node.bench import lease
from cephra.node.functions import cephra_load

LEASE_IN_PATIENCES = 3
"""Hosts end their load when the conductor has been silent for so many times the fleet's patience."""
HEARTBEAT_FILE = "cephra-heartbeat.json"
HEARTBEAT_S = 2
JOB_AFTER = 0.46
"""The share of a lease after which a host that has confirmed no heartbeat gets a job. One such job may be lost."""


class Leases:
    """Renews by a heartbeat file. Hosts that cannot fetch it, or whose observer has died, get a job instead."""

    def __init__(self, fleet: Fleet, keys: Mapping[str, str], token: str) -> None:
        """Take the signing key of each host, and the token of their observers."""
        self.seconds = LEASE_IN_PATIENCES * fleet.patience
        self._fleet = fleet
        self._keys = keys
        self._token = token
        self._last_beat = fleet.clock.monotonic()
        self._renewed = dict.fromkeys(keys, self._last_beat)
        """When each host's newest renewal was issued, as far as the conductor knows of it."""

    def write_heartbeat(self) -> str | None:
        """Write a new heartbeat. Return the URL at which hosts fetch it, or None if the master cannot serve it."""
        self._last_beat = self._fleet.clock.monotonic()
        return self._fleet.serve_file(HEARTBEAT_FILE, lease.write_heartbeat(self._last_beat, self._keys, self._token))

    def keep_beating(self) -> None:
        """Write a new heartbeat if one is due."""
        if self._fleet.clock.monotonic() - self._last_beat >= HEARTBEAT_S:
            self.write_heartbeat()

    def confirm(self, host: str, beat: float) -> None:
        """Note that a host has fetched this heartbeat."""
        self._renewed[host] = max(self._renewed[host], beat)

    def note_job(self, hosts: Iterable[str]) -> None:
        """Note that these hosts are being sent a job that renews their lease."""
        self._renewed.update(dict.fromkeys(hosts, self._fleet.clock.monotonic()))

    def find_unrenewed(self, seconds: float) -> list[str]:
        """Return the hosts whose newest renewal is older than this."""
        now = self._fleet.clock.monotonic()
        return [host for host, renewed in self._renewed.items() if now - renewed > seconds]

    def renew_by_job(self, resend: Mapping[str, list[int]]) -> None:
        """Send a job to the hosts that are due for one, and to those that are to send the samples in `resend` again."""
        hosts = sorted({*self.find_unrenewed(JOB_AFTER * self.seconds), *resend})
        if hosts:
            self.note_job(hosts)
            self._fleet.publish_uncached(hosts, cephra_load.renew(resend))
