"""Takes the cluster from one variant of an experiment to another, and back to the site's own settings.

The journal says what the cluster is like before each change. So after a crash, the next command does all that is due.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from cephra.errors import CephraError
from cephra.master.journal import TUNER, Variant
from cephra.plan.build import Plan
from cephra.plan.experiments import changeover
from cephra.plan.experiments.changeover import Need
from cephra.ra import variants
from cephra.ra.resolve import Resolved
from cephra.run import building as stages
from cephra.run.cluster import check, clean, converge, foreign, teardown
from cephra.run.measure import drift_check
from cephra.run.session import Session
from cephra.run.signals import Interrupted

TUNING = ("cephra.node", "cephra.node.paths")
OPTIONS = ("cephra.ceph.options", "cephra.restart", "cephra.ceph.storage", "cephra.client")
GOES_BACK = "The same command goes on from there, and orch.abort returns it to the site's settings."


class Switch:
    def __init__(self, session: Session, base: Plan) -> None:
        self._session, self._base, self._site = session, base, session.resolved
        self._members = session.survey.members
        left = session.store.journal.variant()
        self._state = left.state if left else changeover.state(base)
        self._may_rebuild = bool(left and left.may_rebuild) or teardown.is_confirmed(session, session.fsid)
        self._converged = False
        """Whether every state has been applied once. Until then the cluster may even be missing."""

    def need(self, plan: Plan) -> Need:
        return changeover.need(self._state, changeover.state(plan))

    def to(self, variant: str, plan: Plan, least: Need = Need.NOTHING, resolved: Resolved | None = None) -> None:
        """`resolved` has the settings of a variant that is not one of the site's experiment."""
        self._go(variant, plan, max(self.need(plan), least), resolved or variants.of(self._site, variant))

    def back(self) -> None:
        journal = self._session.store.journal
        if journal.variant():
            self._go(None, self._base, self.need(self._base), self._site)
            journal.remove(*journal.of(Variant))

    def _go(self, variant: str | None, plan: Plan, need: Need, resolved: Resolved) -> None:
        session, wanted = self._session, changeover.state(plan)
        if need is Need.REBUILD and not self._may_rebuild:
            raise CephraError(
                "The site's layout, drives or image have changed since the experiment was cut off, and following that "
                "would destroy the cluster. Undo the change, and run orch.abort."
            )
        label = f"variant {variant}" if variant else "back to the site's settings"
        retune = session.plan.settings.os != plan.settings.os or self._state[Need.SETTING.name] is None
        if need or not self._converged:
            self._require_no_foreign_data(need)
            session.progress.line(f"{label}{f': {need}' if need else ''}")
            self._note(changeover.in_flux(self._state, wanted, need))
            self._clear(need)
        session.use(resolved, variant)
        if need or not self._converged:
            check.adopt(session, self._members, session.store.spent(), [])
            everything = need is Need.REBUILD or not self._converged
            stages.converge_on(session, label, None if everything else (*(TUNING if retune else ()), *OPTIONS))
            self._converged = True
            self._note(wanted)
        session.plan = plan

    def _require_no_foreign_data(self, need: Need) -> None:
        """Look before anything is noted or changed, so that a refusal leaves the cluster as it is."""
        if need is Need.REBUILD:
            check.survey_again(self._session, self._members)
        if need is Need.REBUILD and self._state.get(Need.REBUILD.name) is None:
            foreign.require_none_seen(self._session)
        else:
            foreign.require_none(self._session, need)

    def _clear(self, need: Need) -> None:
        """Remove what is to be made anew."""
        session = self._session
        survey = session.survey
        built = foreign.has_cluster(session)
        if need is Need.REBUILD:
            drift_check.forget(session)
            teardown.dismantle(session)
        elif need is Need.POOLS and built:
            session.progress.doing("removing the pools")
            if obstacles := clean.delete_test_data(session, all_or_nothing=True)["obstacles"]:
                raise foreign.refusal(need, obstacles)
        elif need is Need.RESTART and built and self._converged:
            session.fleet.call([survey.admin], "cephra_guest.require_restart", fsid=survey.fsid)

    def _note(self, state: changeover.State) -> None:
        self._state, session = state, self._session
        name = TUNER if session.has("cephra.tune") else self._site.settings.experiment or ""
        overrides = converge.overrides(session)
        session.store.journal.write(Variant(dict(state), self._may_rebuild, name, session.fsid, overrides))


@contextlib.contextmanager
def switching(session: Session, base: Plan) -> Iterator[Switch]:
    """It ends on the site's settings. But after a failure, what took long to build is left to resume on."""
    switch = Switch(session, base)
    try:
        yield switch
    except (CephraError, OSError, Interrupted):
        try:
            if session.store.journal.variant() and (need := switch.need(base)) >= Need.POOLS:
                raise CephraError(f"going back takes {need}") from None
            switch.back()
        except (CephraError, OSError) as error:
            session.warnings.append(f"The cluster is left as a variant has it ({error}). {GOES_BACK}")
        raise
    switch.back()
