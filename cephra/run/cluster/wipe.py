"""Erases the drives whose serial numbers the site lists, once each, and clears what cephra itself left half done."""

from __future__ import annotations

from cephra.node.inventory.types import Drive
from cephra.run.session import Outcome, Session

NAMESPACES_S = 1800


def wipe(session: Session) -> Outcome:
    changes = {}
    for host in session.survey.hosts("osd"):
        for drive in session.survey.new_drives(host):
            held = [*_wipe_if_listed(session, host, drive), *_clear_leftovers(session, host, drive)]
            if held:
                changes[f"{host} {drive['path']} (serial {drive['serial']})"] = held
    session.nodes_changed |= bool(changes) and not session.test
    verb = "would wipe" if session.test else "wiped"
    return Outcome(f"{verb} {', '.join(changes)}" if changes else "nothing to wipe", changes, quiet=not changes)


def _wipe_if_listed(session: Session, host: str, drive: Drive) -> list[str]:
    """Returns what the drive held."""
    store = session.store
    if drive["serial"] not in set(session.plan.settings.drives.wipe) - store.spent():
        return []
    if not session.test:
        # Spent first, and on a blank drive too: no crash or later run may leave it open.
        store.keep_spent({*store.spent(), drive["serial"]})
        if drive["contents"]:
            store.keep_preconditioning({host: {drive["id"]: None}})
            target = {"path": drive["path"], "serial": drive["serial"], "fsid": session.survey.fsid}
            session.fleet.call([host], "cephra_node.wipe", **target)
    return drive["contents"]


def _clear_leftovers(session: Session, host: str, drive: Drive) -> list[str]:
    """These are cephra's own, and so need no consent. Returns what the drive held."""
    target = {"identity": drive["id"], "fsid": session.survey.fsid}
    if drive.get("namespaces_unfinished"):
        if not session.test:
            session.store.keep_preconditioning({host: {drive["id"]: None}})
            session.fleet.call([host], "cephra_node.restore_namespaces", NAMESPACES_S, **target)
            del drive["namespaces_unfinished"]
        return ["namespaces that cephra did not finish making"]
    if "old_baseline" in drive:
        if not session.test:
            span = drive["old_baseline"]["span"]
            session.fleet.call([host], "cephra_node.clear_old_baseline", path=drive["path"], span=span, **target)
            # From now on, data in that place is someone else's.
            del drive["old_baseline"]
            session.store.keep_survey(session.survey)
        return ["the data of an earlier baseline"]
    return []
