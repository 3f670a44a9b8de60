"""Erases the drives whose serial numbers the site lists, once each."""

from __future__ import annotations

from cephra.run.session import Outcome, Session


def wipe(session: Session) -> Outcome:
    store, survey = session.store, session.survey
    changes = {}
    for host in survey.hosts("osd"):
        for drive in survey.new_drives(host):
            if drive["serial"] not in set(session.plan.settings.drives.wipe) - store.spent():
                continue
            if not session.test:
                # Spent first, and on a blank drive too: no crash or later run may leave it open.
                store.keep_spent({*store.spent(), drive["serial"]})
            if drive["contents"]:
                changes[f"{host} {drive['path']} (serial {drive['serial']})"] = drive["contents"]
                if not session.test:
                    target = {"path": drive["path"], "serial": drive["serial"], "fsid": survey.fsid}
                    session.fleet.call([host], "cephra_node.wipe", **target)
                    session.nodes_changed = True
    verb = "would wipe" if session.test else "wiped"
    return Outcome(f"{verb} {', '.join(changes)}" if changes else "nothing to wipe", changes, quiet=not changes)
