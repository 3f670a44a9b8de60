"""The conductor's steps.

The ``orch.*`` orchestrations put these in order. Called alone, each does the check first. All take
``pillar`` and ``test`` as ``state.orchestrate`` does; ``step`` is for ``cephra_step`` states.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from cephra.errors import CephraError
from cephra.master.store import Store
from cephra.metrics.relay import Relay, Sealed
from cephra.run import abort as aborting
from cephra.run import reporting
from cephra.run.baselines import drive_baseline as drives
from cephra.run.baselines import network_baseline as network
from cephra.run.baselines import osd_baseline as osds
from cephra.run.baselines import preconditioning
from cephra.run.cluster import check as checking
from cephra.run.cluster import clean as cleaning
from cephra.run.cluster import converge
from cephra.run.cluster import monitoring as watching
from cephra.run.cluster import restart as restarting
from cephra.run.cluster import teardown as tearing
from cephra.run.cluster import wipe as wiping
from cephra.run.session import MEASURING, Outcome, Session, Step
from cephra.run.studies import accept as accepting
from cephra.run.studies import benchmark as benchmarking
from cephra.run.studies import experiment as experimenting

if TYPE_CHECKING:
    from cephra.node.dunders import __context__, __opts__

log = logging.getLogger(__name__)

Pillar = dict[str, object] | None
Place = tuple[Session, Step] | None


def _perform(
    name: str, work: Callable[[Session], Outcome], pillar: Pillar, test: bool, step: Place
) -> Mapping[str, object]:
    if step:
        return step[0].perform(step[1], work)
    todo = (
        {name: work}
        if name in ("report", "teardown", "abort", "clean", "experiment", "tune")
        else {"check": checking.check, name: work}
    )
    if f"cephra.{name}" in MEASURING:
        todo["report"] = reporting.report
    steps = [Step(each, each, f"cephra.{each}") for each in todo]
    session = Session(__opts__, steps, pillar or {}, test)
    done = {each.title: session.perform(each, todo[each.title]) for each in steps}
    __context__["retcode"] = int(any(ret["result"] is False for ret in done.values()))
    return {"steps": done, "retcode": __context__["retcode"]}


def check(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Validate the settings and survey every host, listing all problems at once.

    CLI Example::

        salt-run cephra.check pillar='{cephra: {ra: micron-9300}}'
    """
    return _perform("check", checking.check, pillar, test, step)


def apply(role: str, sls: str, pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Apply an SLS on every minion with a role, and fail if any of them does not answer.

    CLI Example::

        salt-run cephra.apply osd cephra.node
    """
    return _perform("apply", lambda session: converge.apply(session, role, sls), pillar, test, step)


def monitoring(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Install InfluxDB and Grafana on the monitoring host, or give the site's own Grafana the dashboards.

    CLI Example::

        salt-run cephra.monitoring
    """
    return _perform("monitoring", watching.provide, pillar, test, step)


def resurvey(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Survey the hosts and plan anew, if a step has changed them since the check.

    CLI Example::

        salt-run cephra.resurvey
    """
    return _perform("resurvey", checking.resurvey, pillar, test, step)


def verify(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Fail unless the prepared hosts have synchronised clocks, and reach each other's ports.

    CLI Example::

        salt-run cephra.verify
    """
    return _perform("verify", checking.verify, pillar, test, step)


def restart(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Restart the OSDs whose options changed: a host at a time, unless the cluster holds only cephra's data.

    CLI Example::

        salt-run cephra.restart
    """
    return _perform("restart", restarting.restart, pillar, test, step)


def teardown(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Remove the cluster and all its data, return its drives to blank, and undo the tuning.

    CLI Example::

        salt-run cephra.teardown pillar='{cephra: {confirm: 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11}}'
    """
    return _perform("teardown", tearing.teardown, pillar, test, step)


def clean(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Remove cephra's pools and key from the cluster, and its files from the load hosts.

    CLI Example::

        salt-run cephra.clean test=True
    """
    return _perform("clean", cleaning.clean, pillar, test, step)


def abort(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """End the orchestration that is at work, stop the load on every host, and restore the cluster.

    CLI Example::

        salt-run cephra.abort
    """
    return _perform("abort", aborting.abort, pillar, test, step)


def wipe(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Erase the drives in ``cephra:drives:wipe`` whose consent is not yet spent.

    CLI Example::

        salt-run cephra.wipe test=True
    """
    return _perform("wipe", wiping.wipe, pillar, test, step)


def precondition(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Fill the volumes for new OSDs twice, where making namespaces has undone the baseline's preconditioning.

    CLI Example::

        salt-run cephra.precondition
    """
    return _perform("precondition", preconditioning.before_osds, pillar, test, step)


def drive_baseline(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Run fio on the selected drives that are blank. This writes to them.

    CLI Example::

        salt-run cephra.drive_baseline
    """
    return _perform("drive_baseline", drives.measure, pillar, test, step)


def network_baseline(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Run iperf3 between the hosts.

    CLI Example::

        salt-run cephra.network_baseline
    """
    return _perform("network_baseline", network.measure, pillar, test, step)


def osd_baseline(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Have each OSD write to its own drive for a moment.

    CLI Example::

        salt-run cephra.osd_baseline
    """
    return _perform("osd_baseline", osds.measure, pillar, test, step)


def fit_budget(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Fit the standard workloads of ``orch.accept`` into what is left of ``cephra:accept:budget``.

    CLI Example::

        salt-run cephra.fit_budget test=True
    """
    return _perform("fit_budget", accepting.fit, pillar, test, step)


def benchmark(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Measure the Ceph points of the plan.

    CLI Example::

        salt-run cephra.benchmark
    """
    return _perform("benchmark", benchmarking.measure, pillar, test, step)


def experiment(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Measure the Ceph points with each variant of ``cephra:experiment``.

    CLI Example::

        salt-run cephra.experiment pillar='{cephra: {experiment: replicas}}' test=True
    """
    return _perform("experiment", experimenting.conduct, pillar, test, step)


def tune(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Search for settings that serve ``cephra:tune:goal`` better, and confirm the winner against the site's own.

    CLI Example::

        salt-run cephra.tune pillar='{cephra: {tune: {workloads: 4k-random-write, budget: 2h}}}' test=True
    """
    from cephra.run.tuner import tune as tuning  # numpy takes a tenth of a second to load

    return _perform("tune", lambda session: tuning.conduct(session, reporting.causes), pillar, test, step)


def report(pillar: Pillar = None, test: bool = False, step: Place = None) -> Mapping[str, object]:
    """Show the results of the latest run.

    CLI Example::

        salt-run cephra.report
    """
    return _perform("report", reporting.report, pillar, test, step)


def record(event: Sealed) -> int:
    """Write the points of a conductor's event to InfluxDB, as the reactor does. Others' events are ignored.

    CLI Example::

        salt-run cephra.record '{points: [], signature: ""}'
    """
    try:
        return Relay(Store(__opts__).folder).deliver(event)
    except CephraError as error:
        log.warning("cephra: %s", error)
        return 0
