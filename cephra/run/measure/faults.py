"""The ways in which a failure test breaks OSDs, and which OSDs it takes."""

from __future__ import annotations

import abc
from typing import NamedTuple

from cephra.calls import Call
from cephra.errors import CephraError
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.node.functions import cephra_cluster
from cephra.plan import roles
from cephra.run.cluster import rolling_hosts
from cephra.run.context import Surveyed


class Victims(NamedTuple):
    """The OSDs that a failure test takes down. All are on one host."""

    minion: str
    names: list[str]


class Fault(abc.ABC):
    """Knows how to break OSDs in one way, and how to undo that. Both calls run on the OSDs' own host."""

    verb: str
    """How the progress line says that it is being injected."""

    @abc.abstractmethod
    def inject(self, fsid: str, names: list[str], at_most_s: int) -> Call[None]:
        """Break these OSDs. After `at_most_s` the host must repair them unasked, as the conductor may be dead."""

    def repair(self, fsid: str, names: list[str]) -> Call[None]:
        """Bring these OSDs back.

        It must do nothing to OSDs that run, as it is also called when the fault may never have been injected.
        The journal stores its function's name, which must be in `restore.REPAIRS`.
        """
        return cephra_cluster.start_osds(fsid, names)


class Stop(Fault):
    """Stops OSDs in good order, so that they tell the monitors."""

    verb = "stopping"

    def inject(self, fsid: str, names: list[str], at_most_s: int) -> Call[None]:
        return cephra_cluster.stop_osds(fsid, names, at_most_s)


class Kill(Fault):
    """Kills OSDs, so that their peers must find out."""

    verb = "killing"

    def inject(self, fsid: str, names: list[str], at_most_s: int) -> Call[None]:
        return cephra_cluster.kill_osds(fsid, names, at_most_s)


FAULTS: dict[str, Fault] = {"stop": Stop(), "kill": Kill()}


def choose_fault(failure: Failure) -> Fault:
    """Return the fault that a workload's `failure` asks for."""
    return FAULTS["kill" if failure.kill else "stop"]


def find_victims(context: Surveyed, point: Point, failure: Failure) -> list[Victims]:
    """Find the OSDs that a failure test takes down, for each host in its turn. Raises if the workload cannot be run."""
    if not failure.is_rolling:
        return [_find_on_one_host(context, point, failure)]
    return [Victims(*turn) for turn in rolling_hosts.choose(context, point, failure).items()]


def _find_on_one_host(context: Surveyed, point: Point, failure: Failure) -> Victims:
    """Unless the workload says otherwise, take the last host, and of that host the last OSD."""
    survey = context.survey
    key = f"cephra.benchmark.workloads.{point.workload}.failure"
    osds_by_hostname = context.on_admin(cephra_cluster.osd_hosts(survey.fsid))
    osds_by_minion = {}
    for minion in roles.sort_naturally(survey.inventory):
        if numbers := osds_by_hostname.get(survey.hostname(minion)):
            osds_by_minion[minion] = numbers

    if failure.osd is not None:
        name = f"osd.{failure.osd}"
        for minion, numbers in osds_by_minion.items():
            if failure.osd in numbers:
                return Victims(minion, [name])
        for hostname, numbers in osds_by_hostname.items():
            if failure.osd in numbers:
                raise CephraError(f"{key}.osd: {name} is on {hostname}, which is no minion with a role in this site")
        raise CephraError(f"{key}.osd: the cluster has no {name}")

    if not osds_by_minion:
        raise CephraError(f"{key}: no minion with a role in this site has an OSD, and only its own host can stop one")
    minion = failure.host or list(osds_by_minion)[-1]
    if minion not in osds_by_minion:
        raise CephraError(f"{key}.host: {minion} is no minion with OSDs; choose from {', '.join(osds_by_minion)}")
    names = [f"osd.{number}" for number in osds_by_minion[minion]]
    return Victims(minion, names if failure.hits_whole_host else names[-1:])
