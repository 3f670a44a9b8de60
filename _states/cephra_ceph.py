"""The cluster, as seen from its admin host.

The pairs ``pool_``, ``option_``, ``client_`` and ``label_present`` and ``_absent`` take arguments, and serve in any SLS
file, on the cluster that /etc/ceph/ceph.conf names. The other states read the plan from the pillar under
``cephra:minion:admin``. It holds secrets, which as arguments of a state would show in rendered SLS files and logs.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

from cephra.errors import CephraError
from cephra.node import withdrawal
from cephra.node.ceph import discovery, health, image, manager
from cephra.node.ceph.build import (
    bootstrap,
    cleanup,
    config,
    file_system,
    gateways,
    hosts,
    keys,
    osds,
    pools,
    restart,
    services,
    single,
    strays,
)
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change, StateReturn, converge
from cephra.node.pillar import Admin, MinionPillar, PoolPlan

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__, __pillar__, __salt__


def _own() -> MinionPillar:
    own: MinionPillar = __pillar__["cephra"]["minion"]
    return own


def _admin() -> Admin:
    return _own()["admin"]


def _ceph() -> Ceph:
    own = _own()
    is_own = not own["existing"] and not own.get("adopted")
    return Ceph(own["fsid"], __opts__["test"], is_own)


def _say(text: str) -> None:
    __salt__["event.fire_master"]({"text": text}, "cephra/progress")


def _withdrawable() -> AbstractContextManager[None]:
    return withdrawal.watching(__opts__["cachedir"], __pillar__.get("cephra_orch", {}).get("order"))


def _unready(pgs: int | None = None) -> str | None:
    admin = _admin()
    return health.shortfall(health.status(_ceph(), pgs), admin["osds"], admin["services"])


def _state(name: str, subject: str, compare: Callable[[], list[Change]]) -> StateReturn:
    def announced() -> list[Change]:
        if (changes := compare()) and not __opts__["test"]:
            _say(subject)
        return changes

    return converge(name, subject, announced, __opts__["test"], _withdrawable())


def _orchestrated_state(name: str, subject: str, compare: Callable[[], list[Change]]) -> StateReturn:
    """For a state that has cephadm do the work, which a crashed cephadm would accept and never do."""

    def compare_with_working_cephadm() -> list[Change]:
        if not __opts__["test"]:
            manager.require_working(_ceph())
        return compare()

    return _state(name, subject, compare_with_working_cephadm)


def image_present(name: str) -> StateReturn:
    """Pull Ceph's container image, on any host of the cluster, unless the host has it."""
    own = _own()
    login, wanted = own["admin"].get("registry") if "admin" in own else None, own["image"]
    return _state(name, "image", lambda: image.compare(wanted["name"], login, wanted["deadline"]))


def bootstrapped(name: str) -> StateReturn:
    """Bootstrap the cluster on this host with cephadm, unless that has been done."""
    fsid, public_key = _own()["fsid"], _own()["ssh_public_key"]
    return _state(name, "bootstrap", lambda: bootstrap.compare(fsid, public_key, _admin()))


def configured(name: str) -> StateReturn:
    """Set the planned options, and remove those that cephra set before and the plan no longer has."""
    options = config.Options(_ceph())
    ret = _state(name, "options", lambda: options.compare(_admin()["config"], _admin()["own_options"]))
    try:
        options.record()
    except CephraError as error:
        ret["result"], ret["comment"] = False, str(error)
    if options.for_monitors:
        ret["warnings"] = [f"Monitors and managers take up {', '.join(options.for_monitors)} at their next start."]
    reason = "this release of Ceph has no such option"
    ret["deviations"] = [
        {"key": f"ceph.config.{key.replace(' ', '.')}", "paper": value, "actual": "not set", "reason": reason}
        for key, value in options.unknown.items()
    ]
    return ret


def osds_current(name: str) -> StateReturn:
    """Fail if an OSD still runs with older options. ``orch.cluster`` restarts those."""

    def refuse() -> None:
        raise CephraError("OSDs have not been restarted since their options changed. Run orch.cluster")

    def compare() -> list[Change]:
        return [Change(f"on {host}", names, "restarted", refuse) for host, names in restart.stale(_ceph()).items()]

    return _state(name, "OSDs' options in effect", compare)


def hosts_present(name: str) -> StateReturn:
    """Add the hosts and give them the labels of their roles."""
    return _orchestrated_state(name, "hosts", lambda: hosts.compare(_ceph(), _admin()["hosts"], _admin()["adopted"]))


def services_present(name: str) -> StateReturn:
    """Have cephadm run monitors and managers on the hosts with those labels."""
    return _orchestrated_state(name, "monitors and managers", lambda: services.compare(_ceph(), _admin()["services"]))


def osds_present(name: str, drives_verified: bool = False) -> StateReturn:
    """Make the missing OSDs and wait until they have started.

    drives_verified
        That ``cephra.drives`` has just passed on every OSD host. Without it no OSD is made.
    """

    def compare() -> list[Change]:
        admin = _admin()
        return osds.compare(_ceph(), admin["osd_hosts"], drives_verified, admin["patience"], _say, admin["osd_specs"])

    return _orchestrated_state(name, "OSDs", compare)


def pools_present(name: str) -> StateReturn:
    """Make the pools, with a fixed number of placement groups."""

    def compare() -> list[Change]:
        cleanup.require_harmless(_ceph(), _admin()["pools"])
        return pools.compare(_ceph(), _admin()["pools"], _admin()["at_full_size"])

    return _state(name, "pools", compare)


def key_present(name: str) -> StateReturn:
    """Give the load hosts a key that reaches cephra's pools and nothing else."""
    return _state(name, "key for load hosts", lambda: keys.compare(_ceph(), _admin()["client"]))


def gateways_present(name: str) -> StateReturn:
    """Have cephadm run cephra's gateways, in a zone and with a user of their own, and wait until they answer."""
    return _orchestrated_state(
        name, "gateways", lambda: gateways.compare(_ceph(), _admin()["gateways"], _admin()["patience"])
    )


def file_system_present(name: str) -> StateReturn:
    """Make cephra's file system, and wait until its metadata servers are active."""
    admin = _admin()
    return _orchestrated_state(
        name, "file system", lambda: file_system.compare(_ceph(), admin["file_system"], admin["patience"])
    )


def ready(name: str) -> StateReturn:
    """Wait for every monitor, manager and OSD and for clean placement groups. A dry run looks once."""
    ceph, admin = _ceph(), _admin()
    ret: StateReturn = {
        "name": name,
        "result": True,
        "changes": {},
        "comment": f"{admin['osds']} OSDs up, all PGs clean",
    }

    try:
        if not __opts__["test"]:
            with _withdrawable():
                health.wait(ceph, partial(_unready, health.planned_pgs(ceph)), admin["patience"], _say)
                if manager.require_working(ceph, modules=None):
                    health.wait(ceph, _unready, admin["patience"], _say)
                strays.recount(ceph)
            if crash := manager.recent_restart(ceph):
                ret["warnings"] = [f"cephra restarted the manager within the last day, after a crash: {crash}."]
        elif complaint := _unready() if ceph.exists else "there is no cluster yet":
            ret["result"], ret["comment"] = None, f"would wait for the cluster: {complaint}"
    except CephraError as error:
        ret["result"], ret["comment"] = False, str(error)
    return ret


def _on_this_cluster(name: str, compare: Callable[[Ceph], list[Change]]) -> StateReturn:
    def here() -> list[Change]:
        if not (fsid := discovery.fsid()) and not __opts__["test"]:
            raise CephraError("/etc/ceph/ceph.conf names no cluster. Apply this state on a host with the _admin label")
        return compare(Ceph(fsid or "unknown", __opts__["test"]))

    return converge(name, name, here, __opts__["test"])


def pool_present(
    name: str, pg_num: int, size: int = 3, erasure: dict[str, int] | None = None, application: str = "rbd"
) -> StateReturn:
    """Make a pool with a fixed number of placement groups, or resize one that this state made.

    erasure
        ``{k: 4, m: 2}``, in place of ``size`` replicas.
    application
        For a new pool: ``rbd``, ``cephfs``, ``rgw`` or a name of your own.
    """

    def compare(ceph: Ceph) -> list[Change]:
        if erasure is not None and (not isinstance(erasure, dict) or set(erasure) != {"k", "m"}):
            raise CephraError("erasure: give k and m, such as {k: 4, m: 2}")
        plan: PoolPlan = {"size": size, "erasure": erasure, "pg_num": pg_num, "application": application}
        return pools.compare(ceph, {str(name): {**plan, "mark": pools.MARK_OF_A_STATE}})

    return _on_this_cluster(name, compare)


def pool_absent(name: str) -> StateReturn:
    """Delete a pool with all its data. Only a pool that ``pool_present`` made is deleted."""
    return _on_this_cluster(name, lambda ceph: pools.compare_absent(ceph, str(name)))


def option_present(name: str, value: str | float | bool, who: str = "global") -> StateReturn:
    """Set an option in the monitors' database. No daemon is restarted.

    who
        As for ``ceph config set``: ``global``, ``osd``, ``osd.3`` or ``osd/class:ssd``.
    """
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return _on_this_cluster(name, lambda ceph: single.compare_option(ceph, who, name, text))


def option_absent(name: str, who: str = "global") -> StateReturn:
    """Remove an option from the monitors' database."""
    return _on_this_cluster(name, lambda ceph: single.compare_option(ceph, who, name, None))


def client_present(name: str, caps: dict[str, str]) -> StateReturn:
    """Make a client such as ``client.backup``, or change its capabilities. Its key is in no return.

    caps
        By daemon, such as ``{mon: profile rbd, osd: profile rbd pool=volumes}``.
    """

    def compare(ceph: Ceph) -> list[Change]:
        if not caps or not isinstance(caps, dict):
            raise CephraError("caps: give them by daemon, such as {mon: profile rbd}")
        return single.compare_client(ceph, name, caps)

    return _on_this_cluster(name, compare)


def client_absent(name: str) -> StateReturn:
    """Delete a client and its key."""
    return _on_this_cluster(name, lambda ceph: single.compare_client(ceph, name, None))


def label_present(name: str, host: str) -> StateReturn:
    """Give a label to a host, which is named as cephadm knows it."""
    return _on_this_cluster(name, lambda ceph: single.compare_label(ceph, host, name, True))


def label_absent(name: str, host: str) -> StateReturn:
    """Take a label from a host. cephadm then removes the daemons that it placed there by that label."""
    return _on_this_cluster(name, lambda ceph: single.compare_label(ceph, host, name, False))
