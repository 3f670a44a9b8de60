"""The facts that a run has of its cluster as a whole: versions, stored options, CRUSH map, health and fullness."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping

from cephra.errors import CephraError
from cephra.node.bench.cluster_fingerprint import Fingerprint, is_bookkeeping
from cephra.results import source
from cephra.results.head import Snapshot
from cephra.results.run import Run
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.topics import WHOLE, Facts, Holders, add_fact

CEPH = "Ceph's version"
FSID = "the cluster's fsid"
BANNER = re.compile(r"ceph version (\S+) \(([0-9a-f]{7})")
STORED_OPTION = re.compile(r"option (\S+) (\S+)")
DAEMON_VERSION = re.compile(r"version of the (\w+)s")
POOL_FACT = re.compile(r"pool (.+) (size|min_size|pg_num_target|options)")
CRUSH_PLACE = re.compile(r"in (.+?)(?:, weight (\S+), class (.*))?")
OSD_IN_MAP = re.compile(r"(\S+), reweight (\S+), primary affinity (\S+)")
"""These match the words of `cluster_fingerprint.describe`."""
TOLD_BY_FLAGS = ("OSDMAP_FLAGS", "OSD_FLAGS")
"""These health checks only repeat the flags."""


def read_facts(run: Run) -> Facts:
    """Read the fingerprint from the run's first point, and the snapshot from its end."""
    facts: Facts = {}
    if run.head.fsid:
        facts[topics.CLUSTER] = {WHOLE: {FSID: run.head.fsid}}
    if run.head.ceph_version:
        facts[topics.RELEASE] = {WHOLE: {CEPH: run.head.ceph_version}}
    if run.head.cluster:
        facts |= _read_snapshot(run.head.cluster)
    fingerprint = _load_fingerprint(run)
    if fingerprint:
        versions = facts.get(topics.VERSION, {})
        facts |= _read_fingerprint(fingerprint)
        facts[topics.VERSION] = versions | facts[topics.VERSION]
    return facts


def _load_fingerprint(run: Run) -> dict[str, str]:
    """Load the facts of the run's one fingerprint. An experiment has several, and so none that stands for the run."""
    if not run.files.holds(source.FINGERPRINTS):
        return {}
    try:
        by_variant = run.read(source.FINGERPRINTS, dict[str, Fingerprint])
    except CephraError:  # Nothing else needs the file, so its damage must not cost the verdict.
        return {}
    return by_variant[""]["facts"] if "" in by_variant else {}


def _read_fingerprint(fingerprint: Mapping[str, str]) -> Facts:
    options: Holders = {}
    versions: Holders = {}
    pools: Holders = {}
    crush: Holders = {}
    weights: Holders = {}
    identities: Holders = {}
    for key, value in fingerprint.items():
        if found := STORED_OPTION.fullmatch(key):
            add_fact(options, found[1], found[2], value or '""')
        elif found := DAEMON_VERSION.fullmatch(key):
            add_fact(versions, found[1], CEPH, _name_versions([value]))
        elif found := POOL_FACT.fullmatch(key):
            _read_pool_fact(pools, found[1], found[2], value)
        elif key.startswith("CRUSH rule of pool "):
            add_fact(pools, key.removeprefix("CRUSH rule of pool "), "CRUSH rule", value)
        elif key == "CRUSH tunables":
            add_fact(crush, WHOLE, key, value)
        elif key.startswith("CRUSH item ") and (found := CRUSH_PLACE.fullmatch(value)):
            item = key.removeprefix("CRUSH item ")
            place, weight, device_class = found.groups()
            add_fact(identities if weight else crush, item, "place in CRUSH", place)
            add_fact(weights, item, "CRUSH weight", weight)
            add_fact(weights, item, "device class", device_class)
        elif key.startswith("osd.") and (found := OSD_IN_MAP.fullmatch(value)):
            add_fact(identities, key, "uuid", found[1])
            add_fact(weights, key, "reweight", found[2])
            add_fact(weights, key, "primary affinity", found[3])
    return {
        topics.STORED_OPTION: options,
        topics.VERSION: versions,
        topics.POOL: pools,
        topics.CRUSH: crush,
        topics.OSD_WEIGHT: weights,
        topics.OSD_IDENTITY: identities,
    }


def _read_pool_fact(pools: Holders, pool: str, name: str, value: str) -> None:
    if name != "options":
        add_fact(pools, pool, name.removesuffix("_target"), value)
        return
    try:
        options = dict(json.loads(value))
    except (ValueError, TypeError):
        options = {name: value}
    for option, option_value in options.items():
        add_fact(pools, pool, option, option_value)


def _name_versions(banners: Iterable[str]) -> str:
    """Shorten what `ceph versions` prints to each version and its commit, which tells two builds apart."""
    text = ", ".join(banners)
    return ", ".join(sorted(f"{number} ({commit})" for number, commit in BANNER.findall(text))) or text


def _read_snapshot(snapshot: Snapshot) -> Facts:
    facts: Facts = {}
    if "versions" in snapshot:
        daemons = {daemon: banners for daemon, banners in snapshot["versions"].items() if daemon != "overall"}
        facts[topics.VERSION] = {daemon: {CEPH: _name_versions(banners)} for daemon, banners in daemons.items()}
    if "config" in snapshot:
        facts[topics.STORED_OPTION] = _read_config_dump(snapshot)
    if "health" in snapshot:
        facts[topics.HEALTH] = {WHOLE: {"health": _describe_health(snapshot)}}
    if "redundancy" in snapshot:
        redundancy = snapshot["redundancy"]
        states = dict.fromkeys(redundancy["down"], "down") | dict.fromkeys(redundancy["out"], "out")
        facts[topics.OSD_STATE] = {osd: {"state": state} for osd, state in states.items()}
    if "osds" in snapshot:
        facts |= _read_osds(snapshot)
    return facts


def _read_config_dump(snapshot: Snapshot) -> Holders:
    options: Holders = {}
    for row in snapshot["config"]:
        mask = dict(row).get("mask")
        who = f"{row['section']}/{mask}" if mask else row["section"]
        if not is_bookkeeping(f"{who} {row['name']}"):
            add_fact(options, who, row["name"], row["value"] or '""')
    return options


def _describe_health(snapshot: Snapshot) -> str:
    health = snapshot["health"]
    codes = sorted(code for code in health["checks"] if code not in TOLD_BY_FLAGS)
    return f"{health['status']} ({', '.join(codes)})" if codes else health["status"]


def _read_osds(snapshot: Snapshot) -> Facts:
    state = snapshot["osds"]
    builds: Holders = {}
    for group in state["groups"]:
        metadata = {CEPH if key == "ceph_version_short" else key: value for key, value in group["metadata"].items()}
        for osd in group["osds"]:
            builds[osd] = {**metadata, "require_osd_release": state["require_osd_release"]}
    facts = {topics.OSD_BUILD: builds}
    if state["used"] is not None and state["fullest"] is not None:
        shares = {"raw capacity used": f"{state['used']:.0%}", "fullest OSD": f"{state['fullest']:.0%}"}
        facts[topics.FULLNESS] = {WHOLE: shares}
    return facts
