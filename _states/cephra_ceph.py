"""The cluster, as seen from its admin host.

These states read the plan from the pillar under ``cephra:minion:admin``. It holds secrets, which as
arguments of a state would show in rendered SLS files and logs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cephra.errors import CephraError
from cephra.node.ceph import bootstrap, config, health, hosts, keys, osds, pools, restart, services
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change, converge

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__, __pillar__, __salt__


def _share() -> Any:
    return __pillar__["cephra"]["minion"]


def _ceph() -> Ceph:
    return Ceph(_share()["fsid"], __opts__["test"])


def _say(text: str) -> None:
    __salt__["event.fire_master"]({"text": text}, "cephra/progress")


def _unready() -> str | None:
    admin = _share()["admin"]
    return health.shortfall(health.status(_ceph()), admin["osds"], admin["services"])


def _state(name: str, subject: str, compare: Callable[[Any], list[Change]]) -> dict[str, Any]:
    def announced() -> list[Change]:
        if (changes := compare(_share()["admin"])) and not __opts__["test"]:
            _say(subject)
        return changes

    return converge(name, subject, announced, __opts__["test"])


def bootstrapped(name: str) -> dict[str, Any]:
    """Bootstrap the cluster on this host with cephadm, unless that has been done."""
    fsid, public_key = _share()["fsid"], _share()["ssh_public_key"]
    return _state(name, "bootstrap", lambda admin: bootstrap.compare(fsid, public_key, admin))


def configured(name: str) -> dict[str, Any]:
    """Set the planned options, and remove those that cephra set before and the plan no longer has."""
    options = config.Options(_ceph())
    ret = _state(name, "options", lambda admin: options.compare(admin["config"], admin["own_options"]))
    try:
        options.record()
    except CephraError as error:
        ret.update(result=False, comment=str(error))
    if options.for_monitors:
        ret["warnings"] = [f"Monitors and managers take up {', '.join(options.for_monitors)} at their next start."]
    reason = "this release of Ceph has no such option"
    ret["deviations"] = [
        {"key": f"ceph.config.{key.replace(' ', '.')}", "paper": value, "actual": "not set", "reason": reason}
        for key, value in options.unknown.items()
    ]
    return ret


def osds_current(name: str) -> dict[str, Any]:
    """Fail if an OSD still runs with older options. ``orch.cluster`` restarts those, a host at a time."""

    def refuse() -> None:
        raise CephraError("OSDs have not been restarted since their options changed. Run orch.cluster")

    def compare(admin: Any) -> list[Change]:
        return [Change(f"on {host}", names, "restarted", refuse) for host, names in restart.stale(_ceph()).items()]

    return _state(name, "OSDs' options in effect", compare)


def hosts_present(name: str) -> dict[str, Any]:
    """Add the hosts and give them the labels of their roles."""
    return _state(name, "hosts", lambda admin: hosts.compare(_ceph(), admin["hosts"], admin["adopted"]))


def services_present(name: str) -> dict[str, Any]:
    """Have cephadm run monitors and managers on the hosts with those labels."""
    return _state(name, "monitors and managers", lambda admin: services.compare(_ceph(), admin["services"]))


def osds_present(name: str, drives_verified: bool = False) -> dict[str, Any]:
    """Make the missing OSDs and wait until they have started.

    drives_verified
        That ``cephra.drives`` has just passed on every OSD host. Without it no OSD is made.
    """

    def compare(admin: Any) -> list[Change]:
        return osds.compare(_ceph(), admin["osd_hosts"], drives_verified, admin["cephadm"]["deadline"], _say)

    return _state(name, "OSDs", compare)


def pools_present(name: str) -> dict[str, Any]:
    """Make the pools, with a fixed number of placement groups."""
    return _state(name, "pools", lambda admin: pools.compare(_ceph(), admin["pools"]))


def key_present(name: str) -> dict[str, Any]:
    """Give the load hosts a key that reaches cephra's pools and nothing else."""
    return _state(name, "key for load hosts", lambda admin: keys.compare(_ceph(), admin["client"]))


def ready(name: str) -> dict[str, Any]:
    """Wait for every monitor, manager and OSD and for clean placement groups. A dry run looks once."""
    ceph, admin = _ceph(), _share()["admin"]
    ret = {"name": name, "result": True, "changes": {}, "comment": f"{admin['osds']} OSDs up, all PGs clean"}

    try:
        if not __opts__["test"]:
            health.wait(ceph, _unready, admin["cephadm"]["deadline"], _say)
        elif complaint := _unready() if ceph.exists else "there is no cluster yet":
            ret.update(result=None, comment=f"would wait for the cluster: {complaint}")
    except CephraError as error:
        ret.update(result=False, comment=str(error))
    return ret
