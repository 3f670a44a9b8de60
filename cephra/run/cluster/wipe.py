"""Erases the drives whose serial numbers the site lists, once each, and clears what cephra itself left half done."""

from __future__ import annotations

from cephra.node.functions import cephra_node
from cephra.node.inventory.types import Drive
from cephra.run.context import Checked
from cephra.run.steps import Outcome

NAMESPACES_S = 1800


def wipe(context: Checked) -> Outcome:
    changes = {}
    for host in context.survey.hosts("osd"):
        for drive in context.survey.new_drives(host):
            erased = [*_wipe_if_listed(context, host, drive), *_clear_leftovers(context, host, drive)]
            if erased:
                changes[f"{host} {drive['path']} (serial {drive['serial']})"] = erased
    if not changes:
        return Outcome("nothing to wipe", quiet=True)
    if context.test:
        return Outcome(f"would wipe {', '.join(changes)}", changes)
    return Outcome(f"wiped {', '.join(changes)}", changes, hosts_changed=True)


def _wipe_if_listed(context: Checked, host: str, drive: Drive) -> list[str]:
    """Wipe a drive if `drives.wipe` lists it and that consent is unspent. Returns what the drive held."""
    store = context.store
    serial = drive["serial"]
    if serial not in context.plan.settings.drives.wipe or serial in store.spent():
        return []
    if not context.test:
        # The consent is spent first, and on a blank drive too: no crash or later run may leave it open.
        store.keep_spent({*store.spent(), serial})
        if drive["contents"]:
            store.keep_preconditioning({host: {drive["id"]: None}})
            context.fleet.call_one(host, cephra_node.wipe(drive["path"], serial, context.fsid))
    return drive["contents"]


def _clear_leftovers(context: Checked, host: str, drive: Drive) -> list[str]:
    """Clear what cephra itself left on a drive, which needs no consent. Returns what the drive held."""
    if drive.get("namespaces_unfinished"):
        if not context.test:
            _restore_namespaces(context, host, drive)
        return ["namespaces that cephra did not finish making"]
    if "old_baseline" in drive:
        if not context.test:
            _clear_old_baseline(context, host, drive)
        return ["the data of an earlier baseline"]
    return []


def _restore_namespaces(context: Checked, host: str, drive: Drive) -> None:
    context.store.keep_preconditioning({host: {drive["id"]: None}})
    context.fleet.call_one(host, cephra_node.restore_namespaces(drive["id"], context.fsid), NAMESPACES_S)
    del drive["namespaces_unfinished"]


def _clear_old_baseline(context: Checked, host: str, drive: Drive) -> None:
    span = drive["old_baseline"]["span"]
    context.fleet.call_one(host, cephra_node.clear_old_baseline(drive["path"], drive["id"], context.fsid, span))
    # From now on, data in that place is someone else's. The next command and the minion must know that.
    del drive["old_baseline"]
    context.store.keep_survey(context.survey)
    context.frozen.hold(context.resolved, context.members)
