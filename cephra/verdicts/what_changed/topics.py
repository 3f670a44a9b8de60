"""The kinds of fact that a run records of its cluster, and how each kind is compared."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.model.hop import Hop

DEFAULT = "default"
NOT_SET = "not set"
WHOLE = ""
"""The one holder of the facts that are about the whole cluster."""
OF_THE_WORKLOAD = "client and pool options"
"""The title of the options that only a load of the same workload can be compared in."""


@dataclass(frozen=True)
class Topic:
    """A kind of fact. Each fact has a name, and a value for each holder: an OSD, a host, a drive or a pool."""

    key: str
    title: str
    """What a reader is told is unknown, if a run lacks it."""
    holder: str = ""
    """The noun for one holder."""
    unset: str | None = None
    """The value of a fact that a holder lacks. With None, that value is unknown."""
    is_sparse: bool = False
    """Whether a run lists only the holders that have something set."""
    has_peers: bool = False
    """Whether its holders are of a kind, so that a new one can be compared with the others."""
    counts_holders: bool = False
    """Whether it is a difference that only one run has a holder."""
    hop: Hop | None = None
    """The hop that all its facts bear on."""


VERSION = Topic("version", "versions of daemons", "daemon")
RELEASE = Topic("release", "Ceph's version")
RBD_IMAGE_OPTION = Topic("rbd_image_option", OF_THE_WORKLOAD, "image", NOT_SET, has_peers=True)
RBD_POOL_OPTION = Topic("rbd_pool_option", OF_THE_WORKLOAD, "pool", NOT_SET)
POOL_OPTION = Topic("pool_option", OF_THE_WORKLOAD, "pool", NOT_SET)
OSD_OPTION = Topic("osd_option", "options of OSDs", "OSD", DEFAULT, has_peers=True)
CLIENT_OPTION = Topic("client_option", OF_THE_WORKLOAD, "client", DEFAULT, has_peers=True)
SERVICE_OPTION = Topic("service_option", OF_THE_WORKLOAD, "daemon", DEFAULT)
STORED_OPTION = Topic("stored_option", "the monitors' database", "section", NOT_SET, is_sparse=True)
CLUSTER = Topic("cluster", "the cluster's id")
OSD_STATE = Topic("osd_state", "state of OSDs", "OSD", "up", is_sparse=True)
POOL = Topic("pool", "CRUSH map", "pool", NOT_SET)
OSD_WEIGHT = Topic("osd_weight", "CRUSH map", "OSD", has_peers=True, counts_holders=True)
OSD_IDENTITY = Topic("osd_identity", "CRUSH map", "OSD")
CRUSH = Topic("crush", "CRUSH map", "bucket", "absent", is_sparse=True)
HOST = Topic("host", "hosts", "host", has_peers=True, counts_holders=True)
FIRMWARE = Topic("firmware", "firmware of hosts", "host", has_peers=True)
DRIVE = Topic("drive", "drives", "drive", has_peers=True, counts_holders=True, hop=Hop.DRIVE)
LINK = Topic("link", "links", "link", hop=Hop.WIRE)
LINK_IN_USE = Topic("link_in_use", "links", "link", "none", hop=Hop.WIRE)
TUNING = Topic("tuning", "some kernel settings", "host", has_peers=True)
TOOL = Topic("tool", "versions of tools", "host", "absent", has_peers=True)
OSD_BUILD = Topic("osd_build", "build of OSDs", "OSD", has_peers=True)
"""A key that an older release does not report is unknown there."""
SETTING = Topic("setting", "cephra's settings", unset=NOT_SET)
FLAG = Topic("flag", "flags", "holder", NOT_SET, is_sparse=True)
HEALTH = Topic("health", "health")
FULLNESS = Topic("fullness", "fullness")

OPTIONS_IN_FORCE = (RBD_IMAGE_OPTION, RBD_POOL_OPTION, POOL_OPTION, OSD_OPTION, CLIENT_OPTION, SERVICE_OPTION)
TOPICS = (
    *(VERSION, RELEASE, *OPTIONS_IN_FORCE, STORED_OPTION, CLUSTER, OSD_STATE, POOL, OSD_WEIGHT, OSD_IDENTITY, CRUSH),
    *(HOST, FIRMWARE, DRIVE, LINK, LINK_IN_USE, TUNING, TOOL, OSD_BUILD, SETTING, FLAG, HEALTH, FULLNESS),
)
"""In the order in which their differences are listed, after the suspects."""
BY_KEY = {topic.key: topic for topic in TOPICS}

Holders = dict[str, dict[str, str] | None]
"""By holder, the value of each fact. None for a holder that was there, but was not recorded."""
Facts = dict[Topic, Holders]
"""What one run has recorded. A topic that is missing is unknown."""


def add_fact(holders: Holders, holder: str, name: str, value: object) -> None:
    """Note a holder's fact. One that is None or empty was not found out, and is left out."""
    if value is not None and value != "":
        holders[holder] = {**(holders.get(holder) or {}), name: str(value)}
