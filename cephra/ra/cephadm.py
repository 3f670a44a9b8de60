"""The schema of what cephadm needs to build a cluster, and of what may be done to one that exists."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from cephra.ra.fields import AnyCase, Section, Several, Text

Target = Text | Annotated[list[Text], Field(min_length=1)]
"""A compound Salt target, or a list of minion ids."""

Liberty = Literal[
    "ceph_options", "os_tuning", "drop_caches", "flags", "network_baseline", "drive_baseline", "stop_osds"
]


class Mirror(Section):
    """An entry of containers-registries.conf."""

    location: Text
    """Where the images are, as host[:port][/path]."""
    prefix: Text | None = None
    """The names that are looked up there. By default, `location`."""
    insecure: bool = False
    """Allows plain HTTP, and certificates that are not trusted."""
    blocked: bool = False
    """Forbids pulling these images."""


class Ssh(Section):
    private_key: SecretStr
    """In a form that OpenSSH reads."""
    public_key: Text
    """One line, as in authorized_keys."""


class Existing(Section):
    allow: Several[Annotated[Liberty, AnyCase]] = []
    """What cephra may do there besides using pools and a key of its own. docs/existing-cluster.md explains each."""
    hosts: Target | None = None
    """Minions on the cluster's OSD hosts, if there are any. Their CPU and network are then sampled."""
    crush_rule: Text | None = None
    """The replicated CRUSH rule whose OSDs are measured. By default, the one that a new pool would get."""
