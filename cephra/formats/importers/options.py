"""Carries a Ceph option or a sysctl into the site, unless it is a secret or the table of old settings rules it out."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path

from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import redact
from cephra.masking import is_secret
from cephra.plan.cluster import risky_settings
from cephra.ra.catalog import read_old_settings
from cephra.ra.ceph_salt import NETWORKS
from cephra.ra.sections.fields import CONTROL

OPTIONS_RELEASE = "20.2.4"
"""The release of Ceph whose options ceph-options.txt lists."""
_IMAGE_NAME = re.compile(r"[\w./:-]+(@sha256:\w+)?")


def carry_option(imported: Imported, who: str, name: str, value: str, where: str) -> None:
    """Put a Ceph option into the site under its current name, or report why it is left out.

    `who` is the option's section, as in `ceph config set`. `where` names the option in remarks.
    """
    if name in NETWORKS and who in ("global", "mon", "osd"):
        carry_network(imported, NETWORKS[name], value, where)
        return
    if name == "container_image" and who == "global" and _IMAGE_NAME.fullmatch(value):
        imported.put("cephadm", "image", value=value)
        return
    if not _screen_setting(imported, "ceph", name, value, where):
        return
    current_name = _get_current_name(name)
    if current_name != name:
        imported.note_difference(where, f"today it is called {current_name}")
        config = imported.site.get("ceph", {}).get("config", {})
        if current_name in config.get(who, {}):
            return
    imported.put("ceph", "config", who, current_name, value=_parse_scalar(value))


def carry_untyped_option(imported: Imported, who: str, name: str, value: object, where: str) -> None:
    """Carry a Ceph option from YAML or JSON, where anything can stand in the place of its name and its value."""
    if who != redact(who) or name != redact(name) or isinstance(value, dict | list | None):
        imported.leave_out(where, "it is not an option with a value")
        return
    text = str(value)
    if isinstance(value, float) and value.is_integer():
        text = text.removesuffix(".0")
    carry_option(imported, who, name, text, where)


def carry_sysctl(imported: Imported, name: str, value: str, where: str) -> None:
    """Put a sysctl into the site, or report why it is left out."""
    if _screen_setting(imported, "sysctl", name, value, where):
        imported.put("os", "sysctl", name, value=_parse_scalar(value))


def carry_network(imported: Imported, key: str, value: str, where: str) -> None:
    """Set the site's `public` or `cluster` network, unless the file gave another one first."""
    network = _parse_network(value)
    if network is None:
        imported.leave_out(where, "a site takes one network, like 192.0.2.0/24")
    elif imported.site.get("networks", {}).get(key, network) == network:
        imported.put("networks", key, value=network)
    else:
        imported.leave_out(where, f"a site has one {key} network, and the file gave another first")


@functools.cache
def read_known_options() -> frozenset[str]:
    """Return the names that `ceph-conf --show-config` prints in OPTIONS_RELEASE."""
    return frozenset(Path(__file__).with_name("ceph-options.txt").read_text().split())


def _parse_network(value: str) -> str | None:
    if "/" not in value:
        return None
    try:
        return str(ipaddress.ip_network(value, strict=False))
    except ValueError:
        return None


def _screen_setting(imported: Imported, kind: str, name: str, value: str, where: str) -> bool:
    """Return whether a setting may go into the site. Report it if it may not, or if it is risky and so stays off."""
    reason = _find_reason_to_leave_out(kind, name, value)
    if reason:
        imported.leave_out(where, reason)
        return False
    risk = risky_settings.find_objection(kind, name, value, allowed=())
    if risk:
        imported.note_difference(where, f"it is in the site, but stays off: {risk}")
    return True


def _find_reason_to_leave_out(kind: str, name: str, value: str) -> str | None:
    if is_secret(name, value):
        return "it is a secret"
    if CONTROL.search(value):
        return "its value holds a control character"
    refusal_even_if_allowed = risky_settings.find_objection(kind, name, value, allowed=[name])
    if refusal_even_if_allowed:
        return refusal_even_if_allowed
    not_imported: Mapping[str, list[str]] = read_old_settings()[kind]["not_imported"]
    for reason, patterns in not_imported.items():
        if risky_settings.matches(name, patterns):
            return reason
    if kind == "ceph" and not _may_exist(_get_current_name(name)):
        return f"Ceph {OPTIONS_RELEASE} has no such option; add it by hand if yours has"
    return None


def _get_current_name(name: str) -> str:
    renamed: Mapping[str, str] = read_old_settings()["ceph"]["renamed"]
    return renamed.get(name, name)


def _may_exist(name: str) -> bool:
    """Return whether Ceph may have an option. Only a running manager knows those of its modules, so they all pass."""
    return name in read_known_options() or name.startswith("mgr/")


def _parse_scalar(value: str) -> str | int | bool:
    """Convert a value to a number or a flag where YAML gives the same text back, so that it needs no quotes."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
        return int(value)
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    return value
