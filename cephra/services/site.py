"""What the planner tells drivers and services about the settings and the hosts.

They run on minions too, so they cannot import the schema or the survey.
"""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from cephra.model.point import Point
from cephra.model.setting import Setting

Value = TypeVar("Value")
CephOptions = Mapping[str, Mapping[str, str]]
"""Ceph's options by section, such as `global` or `client.rgw`, and then by name."""


@dataclass(frozen=True)
class Site:
    """The merged settings, as far as drivers and services go by them."""

    declared: Mapping[str, object] = field(default_factory=dict)
    """The values of the pillar keys that drivers and services declare."""
    ceph_options: CephOptions = field(default_factory=dict)
    """The options that the RA and the site ask for."""
    encrypts: bool = False
    """Whether all of Ceph's traffic is encrypted."""
    compressible: int = 0
    """How much compression can save of what images and files are filled with, in percent."""
    empty_files: int = 0
    """How many files the metadata tests work on."""

    def read(self, setting: Setting[Value]) -> Value | None:
        """Return the value of a declared key, or None if it is not set and has no default."""
        return setting.read(self.declared)

    def require(self, setting: Setting[Value]) -> Value:
        """Return the value of a declared key that has a default."""
        return setting.require(self.declared)


@dataclass(frozen=True)
class Secrets:
    """Derives keys from the master's stored secret, so that they are the same in every plan and tell nothing of it."""

    master_secret: str = field(repr=False)
    certify: Callable[[bytes], tuple[str, str]]
    """Makes a private key and its certificate, as PEM, from 32 bytes. The standard library cannot."""

    def derive(self, purpose: str) -> bytes:
        """Return 32 bytes that differ from purpose to purpose."""
        return hmac.digest(self.master_secret.encode(), purpose.encode(), "sha256")

    def derive_key_and_certificate(self, purpose: str) -> tuple[str, str]:
        """Return a private key and its self-signed certificate, as PEM."""
        return self.certify(self.derive(purpose))


class ServiceHost(NamedTuple):
    """A host that may run a service's daemons."""

    name: str
    """Its name in cephadm."""
    address: str | None
    """Its address on the public network, in brackets if it is IPv6. `check` refuses a host that has ports and none."""


class Capacity(NamedTuple):
    """What a service's hosts offer to its daemons."""

    hosts: int
    least_memory: int
    """The memory of the smallest host, in bytes."""


@dataclass(frozen=True)
class Deployment:
    """All that one service is planned from, once the hosts have been surveyed."""

    site: Site
    secrets: Secrets
    hosts: Sequence[ServiceHost]
    public_network: str
    client_addresses: Sequence[str]
    """The addresses from which the load hosts reach the public network."""
    data_pools: Sequence[str]
    """The pools of the workloads that it serves."""
    replicated_pool: str
    """The first of the `data_pools`. If that is erasure-coded, the replicated pool that goes with it."""
    loads: Sequence[Point]
    """The loads that it serves, with those that `benchmark.only` leaves out."""
    applied_options: CephOptions
    """The options that the plan puts into effect."""

    def digest_options(self, section: str) -> str:
        """Return a digest of the options that daemons of this section read, most of them only when they start."""
        relevant = {
            who: options for who, options in self.applied_options.items() if who.startswith(("global", section))
        }
        return hashlib.sha256(json.dumps(relevant, sort_keys=True).encode()).hexdigest()
