"""What the counters say of the time between a load's two ends. Shares are of 1, and a latency is a mean.

A key is missing where the kernel, the drive or the release of Ceph has no such counter, or nothing was counted.
"""

from __future__ import annotations

from typing import TypedDict


class Processors(TypedDict, total=False):
    threads: int
    busy: float
    system: float
    softirq: float
    steal: float
    busiest_core: float
    busiest_softirq: float
    """Of the core that spends most on it."""
    cpu_pressure: float
    """For how much of the time some task waited for a processor."""
    memory_pressure: float
    io_pressure: float
    hertz: float
    top_hertz: float
    governor: str
    deep_idle: float
    """The time in idle states that take long to leave."""
    overheated: int
    """How often the processors slowed down to cool."""


class Program(TypedDict, total=False):
    """An OSD, all load tools of a host, or the other processes of one name."""

    cores: float
    waiting_cores: float
    """How many of its threads were ready to run and had no processor."""
    busiest_thread: str
    busiest_thread_share: float
    logging_cores: float
    io_bytes_per_s: float
    """What it read from drives and wrote to them."""


class Nic(TypedDict, total=False):
    rx_bytes_per_s: float
    tx_bytes_per_s: float
    packets_per_s: float
    drops_per_s: float
    queue_drops_per_s: float
    """Of packets to be sent."""
    errors_per_s: float
    bits_per_s: int
    bond: str
    """The bond whose port it is."""
    bond_mode: str
    standby: bool
    """Whether that bond sends nothing on it, as on the spare of active-backup."""
    pci_bus: str
    """The ports of one card have the same."""
    physical_port: str
    """The partitions of one port have the same."""
    pcie: str
    pcie_at_best: str


class Peer(TypedDict, total=False):
    """This host's TCP connections to one address."""

    sent_bytes_per_s: float
    segments: int
    retransmitted: int
    """Without those that turned out to be needless."""
    rtt_s: float
    queued_bytes: float
    """Handed to TCP and not yet acknowledged, the mean of both ends."""
    sending: float
    """How many connections had data under way, and were not held back by their receiver."""


class Tcp(TypedDict):
    segments: int
    retransmitted: int
    peers: dict[str, Peer]


class DriveWork(TypedDict, total=False):
    path: str
    model: str
    devices: list[str]
    read_iops: float
    write_iops: float
    read_bytes_per_s: float
    write_bytes_per_s: float
    read_lat_s: float
    write_lat_s: float
    queue: float
    busy: float
    pcie: str
    pcie_at_best: str


class DriveHealth(TypedDict, total=False):
    celsius: float
    throttled_s: float
    throttlings: int
    media_errors: int


class Osd(TypedDict, total=False):
    """Rates and latencies are of the operations that it took from clients, as their primary."""

    host: str
    addresses: list[str]
    devices: list[str]
    device_ids: str
    """Like `nvme0n1=VENDOR_MODEL_SERIAL`."""
    rotational: bool
    options: dict[str, str]
    """Those that bear on speed and differ from Ceph's defaults."""
    mclock_capacity_iops: float
    pgs: float
    reads_per_s: float
    writes_per_s: float
    replica_writes_per_s: float
    written_bytes_per_s: float
    """For clients and as a replica."""
    lat_s: float
    read_lat_s: float
    write_lat_s: float
    replica_lat_s: float
    """Of the writes that it did for other OSDs."""
    receive_lat_s: float
    queue_lat_s: float
    prepare_write_lat_s: float
    store_read_lat_s: float
    store_commit_lat_s: float
    drive_read_lat_s: float
    drive_write_lat_s: float
    flush_lat_s: float
    rocksdb_commit_lat_s: float
    compactions_per_s: float
    compacted_bytes_per_s: float
    onode_hits: float
    buffer_hits: float
    onode_misses_per_s: float
    scrubbed_bytes_per_s: float
    """From Ceph 20 on."""
    recovered_bytes_per_s: float
    laggy_per_s: float
    """Operations that waited for their placement group's read lease."""
    encrypted_bytes_per_s: float


class ClientRate(TypedDict):
    host: str
    name: str
    iops: float
    bytes_per_s: float
    lat_mean_s: float


class Evidence(TypedDict, total=False):
    """A part of what one host found. `clients` come from the load tools."""

    load: str
    """Tells the loads of a run apart."""
    seconds: float
    booted: float
    """To a microsecond, the same on hosts that share a kernel, and so their processors."""
    processors: Processors
    own: dict[str, Program]
    """By `osd.N`, and `load`."""
    others: dict[str, Program]
    """The busiest, by name."""
    all_cores: float
    """Of all processes that this host can see."""
    nics: dict[str, Nic]
    tcp: Tcp
    drives: dict[str, DriveWork]
    health: dict[str, DriveHealth]
    osds: dict[str, Osd]
    clients: list[ClientRate]
    error: str
