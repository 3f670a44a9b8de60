"""Takes cephra's mounts, services, pools and key out of a cluster, and leaves the cluster itself."""

from __future__ import annotations

from cephra.drivers.data import DELETION_S
from cephra.errors import CephraError
from cephra.node.ceph.build.cleanup import Cleanup
from cephra.plan.minion_pillar import CLIENT
from cephra.results.validation import checked
from cephra.run import restore, resume
from cephra.run.cluster import check, converge, foreign
from cephra.run.session import Outcome, Session

REMOVAL_S = 3600


def detach(session: Session) -> None:
    """A kernel would wait for ever on a device or a mount whose pool is gone."""
    if not session.test:
        session.fleet.call(session.survey.hosts("client"), "cephra_load.detach", REMOVAL_S)


def delete_test_data(session: Session, all_or_nothing: bool) -> Cleanup:
    """Delete cephra's services, pools and key, except those that hold something that it did not make."""
    survey = session.survey
    detach(session)
    arguments = {"fsid": survey.fsid, "client": CLIENT, "test": session.test, "all_or_nothing": all_or_nothing}
    with restore.borrowing_options(session.store, survey, not session.test):
        answers = session.fleet.call([survey.admin], "cephra_guest.delete_test_data", DELETION_S, **arguments)
    return checked(answers[survey.admin], Cleanup, survey.admin)


def clean(session: Session) -> Outcome:
    """Remove all of cephra's that can go. This needs no plan, so it also works on a cluster without room for one."""
    problems: list[str] = []
    members, warnings = check.begin(session, problems)
    check.survey_again(session, members, problems)
    survey = session.survey
    cleanup = delete_test_data(session, all_or_nothing=False)
    if session.resolved.settings.is_existing and survey.fsid != session.store.identity().fsid:
        hosts = converge.apply(session, "all", "cephra.clean")
    else:  # the hosts of a cluster that cephra builds keep their tuning
        hosts = converge.apply(session, "client", "cephra.client.clean")
    if not session.test:
        resume.give_up(session.runs, survey.fsid)

    changes: dict[str, object] = {}
    removed = list(cleanup["removed"])
    if removed:
        changes["cluster"] = cleanup["removed"]
    if hosts.changes:
        changes["hosts"] = hosts.changes
        removed.append(f"cephra's files on {', '.join(hosts.changes)}")
    summary = f"{'would remove' if session.test else 'removed'} {', '.join(removed)}"
    if cleanup["obstacles"]:
        session.warnings += warnings + hosts.warnings
        raise CephraError(
            f"cephra removes nothing that would harm what it did not make:{foreign.as_list(cleanup['obstacles'])}\n"
            f"So it keeps {', '.join(cleanup['kept'])}.\n"
            + (f"It {summary}.\n" if removed else "")
            + "Move or remove what is listed, and run orch.clean again."
        )
    return Outcome(summary if removed else "nothing of cephra's is left", changes, warnings + hosts.warnings)
