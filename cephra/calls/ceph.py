"""Ceph's commands, as the code below `cephra.node` knows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypedDict

ADMIN_CONF = Path("/etc/ceph/ceph.conf")
"""The cluster's configuration on its admin host."""


class Spec(TypedDict, total=False):
    """A service specification of cephadm."""

    service_type: str
    service_id: str
    placement: Mapping[str, str | int | list[str]]
    networks: list[str]
    spec: Mapping[str, object]
    unmanaged: bool
    extra_container_args: list[str]
    custom_configs: list[dict[str, str]]


class CephCommands(Protocol):
    """Runs Ceph's commands on one cluster. `cephra.node.ceph.cli.Ceph` implements and describes them."""

    fsid: str
    is_own: bool
    exists: bool

    def do(self, *words: str, stdin: str = "") -> str: ...

    def do_together(self, *commands: Sequence[str]) -> None: ...

    def get(self, *words: str, before_bootstrap: object = None) -> Any: ...

    def kept(self, key: str) -> dict[str, Any]: ...

    def keep(self, key: str, note: Mapping[str, object]) -> None: ...

    def apply(self, *specs: Spec) -> None: ...

    def run_with_bindings(self, program: str, *arguments: str) -> str: ...
