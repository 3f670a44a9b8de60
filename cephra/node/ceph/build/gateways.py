# OLD: goes once nobody imports it.
from cephra.node.ceph.build import placed
from cephra.services.rgw_zone import INDEX_POOL, META_POOL  # noqa: F401

SERVICE = "rgw.cephra"


def compare(ceph, plan, patience_s):
    return placed.compare(ceph, "rgw", plan, patience_s)
