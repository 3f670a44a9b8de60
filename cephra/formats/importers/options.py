"""Takes a Ceph option or a sysctl through the table of old settings, and keeps secrets out."""

from __future__ import annotations

import functools
import ipaddress
import re
from pathlib import Path

from cephra.formats.importers.imported import Imported, shown
from cephra.masking import is_secret
from cephra.plan.cluster import risky_settings
from cephra.ra.catalog import read_old_settings
from cephra.ra.ceph_salt import NETWORKS
from cephra.ra.sections.fields import CONTROL

LISTED_BY = "20.2.4"


def carry_option(imported: Imported, who: str, name: str, value: str, where: str) -> None:
    today = read_old_settings()["ceph"]["renamed"].get(name, name)
    if name in NETWORKS and who in ("global", "mon", "osd"):
        carry_network(imported, NETWORKS[name], value, where)
    elif name == "container_image" and who == "global" and re.fullmatch(r"[\w./:-]+(@sha256:\w+)?", value):
        imported.put("cephadm", "image", value=value)
    elif _carries(imported, "ceph", name, value, where):
        if today != name:
            imported.differ(where, f"today it is called {today}")
        if today == name or today not in imported.site.get("ceph", {}).get("config", {}).get(who, {}):
            imported.put("ceph", "config", who, today, value=_typed(value))


def carry_written(imported: Imported, who: str, name: str, value: object, where: str) -> None:
    """An option from YAML or JSON, where anything can stand in the place of its name and its value."""
    if (who, name) != (shown(who), shown(name)) or isinstance(value, dict | list | None):
        imported.leave(where, "it is not an option with a value")
    else:
        whole = isinstance(value, float) and value.is_integer()
        carry_option(imported, who, name, str(value).removesuffix(".0") if whole else str(value), where)


def carry_sysctl(imported: Imported, name: str, value: str, where: str) -> None:
    if _carries(imported, "sysctl", name, value, where):
        imported.put("os", "sysctl", name, value=_typed(value))


def carry_network(imported: Imported, key: str, value: str, where: str) -> None:
    try:
        network = str(ipaddress.ip_network(value if "/" in value else "", strict=False))
    except ValueError:
        imported.leave(where, "a site takes one network, like 192.0.2.0/24")
        return
    if imported.site.get("networks", {}).get(key, network) == network:
        imported.put("networks", key, value=network)
    else:
        imported.leave(where, f"a site has one {key} network, and the file gave another first")


def _carries(imported: Imported, kind: str, name: str, value: str, where: str) -> bool:
    reasons = (
        why for why, names in read_old_settings()[kind]["not_imported"].items() if risky_settings.matches(name, names)
    )
    reason = risky_settings.find_objection(kind, name, value, allowed=[name]) or next(reasons, None)
    if not reason and kind == "ceph" and not _exists(read_old_settings()["ceph"]["renamed"].get(name, name)):
        reason = f"Ceph {LISTED_BY} has no such option; add it by hand if yours has"
    if is_secret(name, value):
        reason = "it is a secret"
    elif CONTROL.search(value):
        reason = "its value holds a control character"
    if reason:
        imported.leave(where, reason)
    elif risk := risky_settings.find_objection(kind, name, value, allowed=()):
        imported.differ(where, f"it is in the site, but stays off: {risk}")
    return not reason


def _exists(name: str) -> bool:
    """Only a running manager knows the options of its modules."""
    return name in known_options() or name.startswith("mgr/")


@functools.cache
def known_options() -> frozenset[str]:
    """The names that `ceph-conf --show-config` prints in that release."""
    return frozenset(Path(__file__).with_name("ceph-options.txt").read_text().split())


def _typed(value: str) -> str | int | bool:
    """Without quotes, where YAML gives the same text back."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
        return int(value)
    return {"true": True, "false": False}.get(value.lower(), value)
