"""Deploy and benchmark all-NVMe Ceph reference architectures.

docs/python.md names the supported API. All else is internal.
"""

from cephra import _moved

_moved.install()
