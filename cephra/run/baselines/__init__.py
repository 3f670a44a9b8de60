"""Drives and network, measured without Ceph."""
