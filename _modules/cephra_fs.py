"""The mount and the files of the CephFS workloads. The ``cephra`` runner calls these."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cephra.node.answers import as_salt_error
from cephra.node.ceph.build import file_system
from cephra.node.ceph.cli import Ceph
from cephra.node.clients import mounted

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__


def mount() -> bool:
    """Mount cephra's file system anew, at /run/cephra/fs.

    CLI Example::

        salt node1 cephra_fs.mount
    """
    with as_salt_error():
        mounted.mount()
    return True


def unmount() -> bool:
    """Unmount it. Returns whether it was mounted.

    CLI Example::

        salt node1 cephra_fs.unmount
    """
    with as_salt_error():
        return mounted.unmount()


def make_folders(pool: str, kind: str, names: list[str]) -> bool:
    """Make the clients' folders, for files whose data lies in ``pool``.

    CLI Example::

        salt node1 cephra_fs.make_folders cephra data '[shared]'
    """
    with as_salt_error():
        mounted.make_folders(pool, kind, [str(name) for name in names])
    return True


def remove_files(pools: list[str], kinds: list[str], hosts: list[str]) -> list[str]:
    """Remove the test's files of these kinds. ``hosts`` are the minions that share the work.

    Names what someone else put among them, which stays.

    CLI Example::

        salt node1 cephra_fs.remove_files '[cephra-fs]' '[data, names]' '[node1]'
    """
    with as_salt_error():
        return mounted.remove_files(pools, kinds, hosts.index(__opts__["id"]), len(hosts))


def await_purge(fsid: str) -> bool:
    """On the admin host: wait while the metadata servers free the space of removed files.

    CLI Example::

        salt node1 cephra_fs.await_purge 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        file_system.await_purge(Ceph(fsid))
    return True


def counters(fsid: str) -> dict[str, dict[str, float]]:
    """On the admin host: return the requests that each active metadata server has had.

    CLI Example::

        salt node1 cephra_fs.counters 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        return file_system.counters(Ceph(fsid))
