"""Takes cephra's mounts, services, pools and key out of a cluster, and leaves the cluster itself."""

from __future__ import annotations

from cephra.plan.minion_pillar import CLIENT
from cephra.run import restore, resume
from cephra.run.cluster import check, converge
from cephra.run.session import Outcome, Session

REMOVAL_S = 3600


def detach(session: Session) -> None:
    """A kernel would wait for ever on a device or a mount whose pool is gone."""
    if not session.test:
        session.fleet.call(session.survey.hosts("client"), "cephra_load.detach", REMOVAL_S)


def delete_test_data(session: Session) -> list[str]:
    """cephra's services, pools and key. Returns what was deleted."""
    survey = session.survey
    detach(session)
    arguments = {"fsid": survey.fsid, "client": CLIENT, "test": session.test}
    with restore.borrowing_options(session.store, survey, not session.test):
        (gone,) = session.fleet.call([survey.admin], "cephra_guest.delete_test_data", REMOVAL_S, **arguments).values()
    return list(gone)


def clean(session: Session) -> Outcome:
    """It needs no plan, so it also works on a cluster that has no room for one."""
    members, warnings = check.begin(session, problems := list[str]())
    check.survey_again(session, members, problems)
    survey = session.survey
    gone = delete_test_data(session)
    # The hosts of a cluster that cephra builds keep their tuning.
    everything = session.resolved.settings.is_existing and survey.fsid != session.store.identity().fsid
    hosts = converge.apply(session, *(("all", "cephra.clean") if everything else ("client", "cephra.client.clean")))
    if not session.test:
        resume.give_up(session.runs, survey.fsid)
    changes = {key: value for key, value in (("cluster", gone), ("hosts", hosts.changes)) if value}
    what = ", ".join([*gone, *([f"cephra's files on {', '.join(hosts.changes)}"] if hosts.changes else [])])
    said = f"{'would remove' if session.test else 'removed'} {what}" if changes else "nothing of cephra's is left"
    return Outcome(said, changes, warnings + hosts.warnings)
