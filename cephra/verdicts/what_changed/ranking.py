"""Puts differences in order: first those that may explain the change, and last those of no note."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from cephra.diagnosis.suspects import scope
from cephra.diagnosis.suspects.candidates import LIBRARIES_OF_SERVICES
from cephra.diagnosis.suspects.option import UNDESCRIBED, Option
from cephra.model.hop import Hop
from cephra.node.evidence.types import OptionHelp
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.cluster_facts import CEPH
from cephra.verdicts.what_changed.differences import IN_BASELINE
from cephra.verdicts.what_changed.topics import BY_KEY, Topic
from cephra.verdicts.what_changed.types import Difference

REPEATED = "another difference says the same"
NO_BEARING = "it bears on no figure"
OPTION_TOPICS = (*topics.OPTIONS_IN_FORCE, topics.STORED_OPTION)
ECHOES = (topics.RELEASE, topics.STORED_OPTION, topics.POOL, topics.OSD_BUILD)
"""A fact of these topics may also be one of an earlier topic, which tells better where it took effect."""
SETTINGS_OF_THE_CLUSTER = ("ceph.", "os.", "pools.")
"""The settings that the cluster shows too."""
SETTINGS_BESIDE_THE_POINTS = (
    *("accept.", "baseline.", "drives.wipe", "existing.allow", "benchmark.only", "benchmark.iterations"),
    *("benchmark.budget", "benchmark.limits."),
)
"""These decide what is measured, and not how a point performs."""
FOLLOW_THE_VERSION = ("container_image", "cephadm.image", "cephadm.release", "require_osd_release")
CLIENT_LIBRARIES = (scope.LIBRBD, scope.LIBCEPHFS)
SERVICE_LIBRARIES = {library for libraries in LIBRARIES_OF_SERVICES.values() for library in libraries}
HOPS_OF_FACTS = {"NIC driver": Hop.WIRE, "NIC firmware": Hop.WIRE}


@dataclass(frozen=True)
class Clues:
    """What points to the cause of a change."""

    hops: Collection[Hop] = ()
    """Those whose time has changed."""
    named_by_faults: Collection[str] = ()
    """The options that the slower run's own faults name."""
    help_by_name: Mapping[str, OptionHelp] = field(default_factory=dict)
    lacks_options_in_force: bool = False
    """Otherwise an option that differs only in the monitors' database has not taken effect, and is no suspect."""


def rank(differences: Sequence[Difference], clues: Clues) -> list[Difference]:
    """Dismiss what adds nothing, mark the suspects, and sort."""
    help_by_name = clues.help_by_name
    ranked: list[tuple[tuple[bool, ...], Difference]] = []
    noted: set[str] = set()
    for found in differences:
        difference = found.copy()
        topic = BY_KEY[difference["topic"]]
        name = difference["name"]
        governed = _find_governed_hops(topic, name, help_by_name)
        if topic is topics.STORED_OPTION and not clues.lacks_options_in_force:
            governed = frozenset()
        is_named = name in clues.named_by_faults
        may_explain = is_named or not governed.isdisjoint(clues.hops)
        if may_explain and difference["dismissed"] == IN_BASELINE:
            difference["dismissed"] = None  # an older run of the baseline may have had the same fault
        difference["dismissed"] = difference["dismissed"] or _find_reason_to_dismiss(topic, name, noted)
        if not difference["dismissed"]:
            noted.add(name)
            difference["is_suspect"] = may_explain
        if topic in OPTION_TOPICS and name in help_by_name:
            difference["default"] = help_by_name[name]["default"]
        is_off_the_path = topic in OPTION_TOPICS and not governed
        order = (bool(difference["dismissed"]), not is_named, not difference["is_suspect"], is_off_the_path)
        ranked.append((order, difference))
    return [difference for _, difference in sorted(ranked, key=lambda entry: entry[0])]


def _find_reason_to_dismiss(topic: Topic, name: str, noted: Collection[str]) -> str | None:
    """Say why a difference is of no note, beside those whose names are `noted`."""
    if topic in ECHOES and name in noted:
        return REPEATED
    if name in FOLLOW_THE_VERSION and CEPH in noted:
        return REPEATED
    if topic is not topics.SETTING:
        return None
    if name.startswith(SETTINGS_BESIDE_THE_POINTS):
        return NO_BEARING
    if name.startswith(SETTINGS_OF_THE_CLUSTER) and any(name.endswith(f".{other}") for other in noted):
        return REPEATED
    return None


def _find_governed_hops(topic: Topic, name: str, help_by_name: Mapping[str, OptionHelp]) -> frozenset[Hop]:
    """Find the hops in which I/Os may wait because of a fact. An option is judged as the diagnosis judges it."""
    if topic not in OPTION_TOPICS:
        hop = HOPS_OF_FACTS.get(name, topic.hop)
        return frozenset([hop] if hop else [])
    if topic is topics.POOL_OPTION:
        # A pool's option takes the place of BlueStore's of that name, if there is one.
        name = f"bluestore_{name}"
        if name not in help_by_name:
            return frozenset()
    option = Option(name, help_by_name.get(name, UNDESCRIBED))
    in_osd = scope.find_scope_in_osd(option).governed
    in_client = scope.find_scope_in_client(option, CLIENT_LIBRARIES, Hop.CLIENT).governed
    in_service = scope.find_scope_in_client(option, SERVICE_LIBRARIES, Hop.SERVICE).governed
    if topic is topics.STORED_OPTION:
        return in_osd | in_client | in_service
    if topic in (topics.OSD_OPTION, topics.POOL_OPTION):
        return in_osd
    return in_service if topic is topics.SERVICE_OPTION else in_client
