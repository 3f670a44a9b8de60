"""The load tools that a workload can name. A new one is a module here and a line in `DRIVERS`.

This package is synced to minions, so it uses the standard library only.
"""

from cephra.drivers import cephfs, krbd, rados, rbd, s3
from cephra.drivers.driver import Driver
from cephra.errors import CephraError

DRIVERS: dict[str, Driver] = {
    "rbd": rbd.Rbd(),
    "rados": rados.Rados(),
    "krbd": krbd.Krbd(),
    "s3": s3.S3(),
    "cephfs": cephfs.CephFs(),
}


def named(tool: str) -> Driver:
    if tool not in DRIVERS:
        raise CephraError(f"cephra has no load tool {tool!r}; it has {', '.join(DRIVERS)}")
    return DRIVERS[tool]
