"""Takes cephra's pools and key out of a cluster, and leaves the cluster itself."""

from __future__ import annotations

from cephra.errors import Problems
from cephra.plan.share import CLIENT
from cephra.run import check, converge, resume, surveying
from cephra.run.session import Outcome, Session

REMOVAL_S = 3600


def clean(session: Session) -> Outcome:
    """It needs no plan, so it also works on a cluster that has no room for one."""
    members, warnings = check.begin(session, problems := list[str]())
    session.survey = survey = surveying.survey(session.fleet, session.resolved, session.fsid, members, problems)
    if problems:
        raise Problems(problems)
    arguments = {"fsid": survey.fsid, "client": CLIENT, "test": session.test}
    gone = session.fleet.call([survey.admin], "cephra_guest.leave", REMOVAL_S, **arguments)[survey.admin]
    # The hosts of a cluster that cephra builds keep their tuning.
    everything = session.resolved.settings.is_existing and survey.fsid != session.store.identity().fsid
    hosts = converge.apply(session, *(("all", "cephra.clean") if everything else ("client", "cephra.client.clean")))
    if not session.test:
        resume.give_up(session.runs, survey.fsid)
    changes = {key: value for key, value in (("cluster", gone), ("hosts", hosts.changes)) if value}
    what = ", ".join([*gone, *([f"cephra's files on {', '.join(hosts.changes)}"] if hosts.changes else [])])
    said = f"{'would remove' if session.test else 'removed'} {what}" if changes else "nothing of cephra's is left"
    return Outcome(said, changes, warnings + hosts.warnings)
