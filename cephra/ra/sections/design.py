"""The schema of the tuning of a paper's cluster: that of the hosts' system, and Ceph's."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cephra.ra.sections.fields import (
    AnyCase,
    Count,
    KernelArgument,
    Name,
    OptionName,
    Section,
    Size,
    Value,
)


class System(Section):
    sysctl: dict[OptionName, Value] = {}
    """Kernel settings, by name."""
    transparent_hugepages: Annotated[Literal["always", "madvise", "never"], AnyCase] | None = None
    """The kernel's mode for transparent huge pages."""
    cpu_governor: Annotated[Name, AnyCase] | None = None
    """The CPU frequency governor, such as `performance`."""
    interrupts: Annotated[Literal["irqbalance", "pinned"], AnyCase] | None = None
    """`pinned` stops irqbalance, and gives each interrupt of Ceph's NICs a CPU of the NIC's NUMA node."""
    rq_affinity: Literal[0, 1, 2] | None = None
    """The block layer's `rq_affinity` for every NVMe drive of an OSD host."""
    tcmalloc_cache: Size | None = None
    """The size of tcmalloc's thread cache. cephadm gives every daemon 128 MiB; another size is a deviation."""
    open_files: Count | None = None
    """The limit on open files for logins. Load tools get as many as the kernel allows."""
    mtu: Annotated[Count, Field(ge=1280, le=65535)] | None = None
    """The MTU of the interfaces in the site's networks."""
    firewall: bool | None = None
    """`false` stops the firewall, if `allow_risky` names `firewall`."""
    kernel_arguments: list[KernelArgument] = []
    """Arguments for the kernel's command line. Each is added only if `allow_risky` has its name."""


class Ceph(Section):
    config: dict[OptionName, dict[OptionName, Value]] = {}
    """Options by whom they are for: global, mon, mgr, osd, client, osd.3, osd/class:ssd."""
    encryption: bool = False
    """Encrypts all traffic on the wire: the messenger's secure mode, also for the kernel's clients."""
