"""The schema of what `cephra size` goes by: the loads that a paper recommends, and the papers' planning rules."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from cephra.ra.sections.fields import Count, HostCount, Name, Percent, Rate, Section, Size, SpareHosts


class Load(Section):
    """Names one row of a workload's published table."""

    clients: Count | None = None
    """The row's count of clients."""
    queue_depth: Count | None = None
    """The row's queue depth."""
    block_size: Size | None = None
    """The row's block size."""


class Sizing(Section):
    loads: dict[Name, Load] = {}
    """By workload, the published row that the paper recommends for sizing. Other workloads count at their knee."""
    min_nodes: HostCount = 3
    """The fewest OSD hosts. Micron, Supermicro and Samsung agree on it."""
    production_nodes: HostCount = 10
    """Fewer OSD hosts get a warning. Samsung advises that none hold over a tenth of the cluster."""
    fill_percent: Annotated[Percent, Field(ge=1)] = 70
    """How full the drives may get. Samsung names 70 to 75%."""
    heal_nodes: SpareHosts = 1
    """The loss of so many hosts must leave room to restore every copy. Samsung asks for such a reserve."""
    spare_nodes: SpareHosts = 0
    """So many hosts may be down with the demanded speed still met. No paper asks for one."""
    streams: dict[Name, Rate] = {"SD": 3_000_000, "HD": 5_000_000, "UHD": 25_000_000}
    """The rate of each kind of video stream, like 25Mb/s. By default, those of Micron's 9200 brief."""
