# OLD: goes once nobody imports it.
from cephra.node.ceph.build import placed
from cephra.services.mds import META_POOL, NAME  # noqa: F401


def compare(ceph, plan, patience_s):
    return placed.compare(ceph, "mds", plan, patience_s)
