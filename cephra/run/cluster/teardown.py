"""Removes the cluster, returns its drives to blank and undoes the tuning. Cut off, it can be run again."""

from __future__ import annotations

from cephra.english import counted
from cephra.errors import CephraError
from cephra.master import pillar
from cephra.plan import roles
from cephra.plan.survey import Survey
from cephra.run.cluster import check, clean, converge, foreign, surveying
from cephra.run.session import Outcome, Session

REMOVAL_S = 4000


def teardown(session: Session) -> Outcome:
    store = session.store
    session.resolved = resolved = pillar.on_master(session.opts, session.pillar)
    warnings = session.connect(resolved.settings, resolved.name)
    if (last := store.survey()) is None:
        return Outcome("this master has no cluster")
    if resolved.settings.is_existing or last.fsid != store.identity().fsid:
        raise CephraError(
            f"cephra destroys only a cluster that it bootstrapped, with a site that names its hosts; {last.fsid} is "
            "not one. orch.clean removes cephra's pools and key from it."
        )
    # A dry run shows what would go, and so helps to decide.
    if not session.test and not is_confirmed(session, last.fsid):
        raise CephraError(
            f"This destroys cluster {last.fsid} on {', '.join(last.hosts('cluster'))}, with all its data.\n"
            f"{_what_else_is_lost(session, last)}\n"
            "To go on, give the fsid on the command line:\n"
            f"  salt-run state.orchestrate orch.teardown pillar='{{cephra: {{confirm: {last.fsid}}}}}'"
        )

    # The site may have changed since the cluster was built, so what it had counts as well as what it has.
    now = pillar.members(session.opts, resolved.settings.roles)
    members = {role: roles.in_order([*now[role], *last.members.get(role, ())]) for role in now} | {
        "admin": [last.admin]
    }
    check.survey_again(session, members)
    hosts, drives = dismantle(session)
    ssh = resolved.settings.cephadm.ssh
    public_key = ssh.public_key if ssh else store.identity().ssh_public_key
    cleaned = converge.apply(session, "all", "cephra.clean", ssh_public_key=public_key)
    if not session.test:
        store.forget_cluster()

    changes = {key: value for key, value in (("hosts", hosts), ("drives", drives), ("nodes", cleaned.changes)) if value}
    what = f"cluster {last.fsid} from {counted(len(hosts), 'host')} and {counted(len(drives), 'drive')}"
    if session.test:
        details = [_what_else_is_lost(session, last), *drives, *cleaned.details]
        return Outcome(f"would remove {what}", changes, warnings, details)
    return Outcome(f"removed {what}", changes, warnings + cleaned.warnings)


def _what_else_is_lost(session: Session, last: Survey) -> str:
    """Say what the cluster holds besides test data. A broken cluster must not stand in the way of its teardown."""
    session.progress.doing("looking for data that cephra did not make")
    problems: list[str] = []
    surveying.greet(session.fleet, [last.admin], problems)
    if not problems:
        arguments = {"fsid": last.fsid, "whole_cluster": True}
        answers = session.fleet.try_call([last.admin], "cephra_guest.foreign_data", arguments, foreign.LISTING_S)
        problems = answers.problems()
    if problems:
        return f"cephra cannot tell whether it holds more than test data ({'; '.join(problems)})."
    if found := answers.returned[last.admin]:
        return f"That includes what cephra did not make:{foreign.as_list(found)}"
    return "It holds only cephra's test data."


def is_confirmed(session: Session, fsid: str) -> bool:
    """Tell whether this command may destroy that cluster. Only its own command line can say so."""
    return (session.resolved.settings.confirm or "").lower() == fsid == session.store.identity().fsid


def dismantle(session: Session) -> tuple[list[str], list[str]]:
    """Remove the daemons and blank their drives. Returns the hosts and the drives that had any."""
    store, survey = session.store, session.survey
    drive_ids = {
        host: sorted({*store.drives_used(host), *(d["id"] for d in survey.drives(host))})
        for host in survey.hosts("osd")
    }

    def erase(test: bool) -> dict[str, list[str]]:
        arguments = {"drive_ids": drive_ids, "fsid": survey.fsid, "test": test}
        return session.fleet.call(list(drive_ids), "cephra_node.erase_osd_drives", REMOVAL_S, **arguments)

    # First as a dry run: a drive that cannot be erased should show before the daemons are gone.
    drives = [f"{host} {path}" for host, paths in sorted(erase(test=True).items()) for path in paths]
    if not session.test:
        clean.detach(session)
        session.progress.doing("removing the daemons")
        session.on_admin("halt_cephadm")
    removed = session.fleet.call(
        survey.hosts("cluster"), "cephra_cluster.remove", REMOVAL_S, fsid=survey.fsid, test=session.test
    )
    if not session.test:
        session.progress.doing("blanking the drives")
        erase(test=False)
    return [host for host in survey.hosts("cluster") if removed[host]], drives
