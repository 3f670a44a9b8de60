"""Deploy and benchmark all-NVMe Ceph reference architectures.

docs/python.md names the supported API. All else is internal.
"""
