"""Settings that are applied and still do not do what the paper meant, or that do harm on today's Ceph."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from cephra.drivers.driver import USER
from cephra.node.ceph.releases import Version
from cephra.plan.cluster import risky_settings
from cephra.plan.cluster.options import Config
from cephra.plan.deviation import Deviation
from cephra.plan.points import Point
from cephra.ra.catalog import old_settings
from cephra.units import parse_size, size_text

IN_FLIGHT = {"objecter_inflight_ops": 1024, "objecter_inflight_op_bytes": 100 * 2**20}
"""What librados lets one client have in flight, unless set otherwise."""


def _each(config: Config) -> Iterator[tuple[str, str, str]]:
    return ((who, name, value) for who, options in config.items() for name, value in options.items())


def _value(config: Config, kind: str, name: str) -> str | None:
    """For all daemons or clients of a kind."""
    sections = ([f"client.{USER}"] if kind == "client" else []) + [kind, "global"]
    return next((config[who][name] for who in sections if name in config.get(who, {})), None)


def lost(config: Config, points: Sequence[Point]) -> Iterator[Deviation]:
    """`config` has the options that are meant to be in force."""
    on_images = {point.workload for point in points if point.tool == "rbd"}
    has_mclock = _value(config, "osd", "osd_op_queue") in (None, "mclock_scheduler")
    for who, name, value in _each(config):
        key = f"ceph.config.{who}.{name}"
        if name == "rbd_cache" and risky_settings.means(value, "true") and on_images:
            reason = "fio's direct=1 turns the RBD cache off, so that every I/O that is counted has reached the cluster"
            yield Deviation(key, value, "false", reason)
        elif name == "rbd_io_scheduler" and value != "none" and on_images:
            reason = "it merges neighbouring writes, so that fio would count more I/Os than have reached the cluster"
            yield Deviation(key, value, "none", reason)
        elif has_mclock and risky_settings.matches(name, old_settings()["ceph"]["ignored_by_mclock"]):
            yield Deviation(key, value, "without effect", "mClock, today's scheduler, does not go by it")


def throttled(config: Config, points: Sequence[Point]) -> Iterator[str]:
    most = dict(IN_FLIGHT)
    for name in most:
        with contextlib.suppress(ValueError):
            most[name] = parse_size(_value(config, "client", name) or most[name]) or 2**62
    ops, size = most.values()
    on_librados = [point for point in points if point.tool in ("rbd", "rados")]
    held = [point for point in on_librados if point.queue_depth > min(ops, max(size // point.block_size, 1))]
    if names := ", ".join(dict.fromkeys(point.workload for point in held)):
        yield (
            f"The deepest points of {names} ask for more than librados lets a client have in flight ({ops:,} I/Os or "
            f"{size_text(size)}), so the rest wait in the client. To lift that, set {' and '.join(most)} for `client`."
        )


def harmful(config: Config, version: Version | None) -> Iterator[str]:
    """Without a version, for any release that cephra deploys."""
    for who, name, value in _each(config):
        harm = old_settings()["ceph"]["harmful"].get(name)
        if harm and risky_settings.applies(value, harm) and (not version or version.release >= harm.get("since", 0)):
            on = f"Ceph {version}" if version else "today's Ceph"
            yield f"ceph.config.{who}.{name} is an old tuning that is known to hurt on {on}: {harm['because']}."
