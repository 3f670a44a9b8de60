"""Settings that are applied and still do not do what the paper meant, or that do harm on today's Ceph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra import drivers
from cephra.drivers.load_host import USER
from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.node.ceph.releases import Version
from cephra.plan.cluster import risky_settings
from cephra.plan.cluster.options import Config, list_options
from cephra.ra.catalog import read_old_settings
from cephra.units import parse_size, size_text

OPS_OPTION = "objecter_inflight_ops"
BYTES_OPTION = "objecter_inflight_op_bytes"
IN_FLIGHT_DEFAULTS = {OPS_OPTION: 1024, BYTES_OPTION: 100 * 2**20}
"""What librados lets one client have in flight, unless set otherwise."""
UNLIMITED = 2**62
OSD_SECTIONS = ("osd", "global")
CLIENT_SECTIONS = (f"client.{USER}", "client", "global")
"""Where the load's clients look for an option. The first section that has it wins."""


def _look_up(config: Config, sections: Sequence[str], name: str) -> str | None:
    return next((config[who][name] for who in sections if name in config.get(who, {})), None)


def list_without_effect(config: Config, points: Sequence[Point]) -> Iterator[Deviation]:
    """List the options that have no effect on these points. `config` has those that are meant to be in force."""
    uses_librbd = any(drivers.get_driver(point.tool).uses_librbd for point in points)
    has_mclock = _look_up(config, OSD_SECTIONS, "osd_op_queue") in (None, "mclock_scheduler")
    for who, name, value in list_options(config):
        key = f"ceph.config.{who}.{name}"
        if uses_librbd and name == "rbd_cache" and risky_settings.means(value, "true"):
            reason = "fio's direct=1 turns the RBD cache off, so that every I/O that is counted has reached the cluster"
            yield Deviation(key, value, "false", reason)
        elif uses_librbd and name == "rbd_io_scheduler" and value != "none":
            reason = "it merges neighbouring writes, so that fio would count more I/Os than have reached the cluster"
            yield Deviation(key, value, "none", reason)
        elif has_mclock and risky_settings.matches(name, read_old_settings()["ceph"]["ignored_by_mclock"]):
            yield Deviation(key, value, "without effect", "mClock, today's scheduler, does not go by it")


def warn_of_throttling(config: Config, points: Sequence[Point]) -> Iterator[str]:
    """Point out the workloads whose queues are deeper than librados lets them be."""
    most_ops = _read_in_flight_limit(config, OPS_OPTION)
    most_bytes = _read_in_flight_limit(config, BYTES_OPTION)
    workloads = []
    for point in points:
        if not drivers.get_driver(point.tool).uses_librados:
            continue
        most_blocks = max(most_bytes // point.block_size, 1)
        if point.queue_depth > min(most_ops, most_blocks) and point.workload not in workloads:
            workloads.append(point.workload)
    if workloads:
        yield (
            f"The deepest points of {', '.join(workloads)} ask for more than librados lets a client have in flight "
            f"({most_ops:,} I/Os or {size_text(most_bytes)}), so the rest wait in the client. "
            f"To lift that, set {OPS_OPTION} and {BYTES_OPTION} for `client`."
        )


def _read_in_flight_limit(config: Config, name: str) -> int:
    default = IN_FLIGHT_DEFAULTS[name]
    try:
        limit = parse_size(_look_up(config, CLIENT_SECTIONS, name) or default)
    except ValueError:
        return default
    return limit or UNLIMITED


def warn_of_harm(config: Config, version: Version | None) -> Iterator[str]:
    """Point out the options that are known to hurt on this version, or without one on any that cephra deploys."""
    ceph = f"Ceph {version}" if version else "today's Ceph"
    for who, name, value in list_options(config):
        harm = find_harm(name, value, version)
        if harm:
            yield f"ceph.config.{who}.{name} is an old tuning that is known to hurt on {ceph}: {harm}."


def find_harm(name: str, value: str, version: Version | None) -> str | None:
    """Say why this value of an option hurts on this version, if it is known to."""
    harm = read_old_settings()["ceph"]["harmful"].get(name)
    if not harm or not risky_settings.applies(value, harm):
        return None
    if version and version.release < harm.get("since", 0):
        return None
    return harm["because"]
