"""Takes host names, addresses and serial numbers out of a report's text. Each gets a stand-in that stays the same."""

from __future__ import annotations

import contextlib
import ipaddress
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from cephra.ra.tree import map_in
from cephra.report.model.analysis import Analysis

ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}(?:/\d+)?|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?<!\w:)(?:/\d+)?"


class Anonymous:
    def __init__(self, analysis: Analysis) -> None:
        self._aliases = {name.lower(): alias for name, alias in reversed([*_aliases(analysis)]) if name}
        # Markdown has a backslash before some signs.
        names = (
            re.sub(r"\\?[^\w\\]|_", r"\\\\?\g<0>", re.escape(name))
            for name in sorted(self._aliases, key=len, reverse=True)
        )
        self._pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join([*names, ADDRESS])})(?![a-z0-9])", re.IGNORECASE)
        self._addresses: dict[object, str] = {}

    def __call__(self, text: str) -> str:
        return self._pattern.sub(self._alias, text)

    def _alias(self, found: re.Match[str]) -> str:
        if alias := self._aliases.get(found[0].replace("\\", "").lower()):
            return alias
        with contextlib.suppress(ValueError):  # a time of day, or a version
            kind = "network" if "/" in found[0] else "address"
            return self._addresses.setdefault(ipaddress.ip_interface(found[0]), f"{kind}-{len(self._addresses) + 1}")
        return found[0]


def _aliases(analysis: Analysis) -> Iterator[tuple[str, str]]:
    survey, cluster = analysis.survey, analysis.survey.cluster
    hosts = [[host, facts.get("hostname", "")] for host, facts in survey.inventory.items()]
    others = [*survey.hosts("monitoring"), *((*cluster["hosts"], *cluster["monitors"]) if cluster else ())]
    others += [*analysis.rig.osd_hosts, *_servers(analysis)]
    hosts += [[name] for name in dict.fromkeys(others) if not any(name in names for names in hosts)]
    for number, names in enumerate(hosts, 1):
        yield from (
            (each, f"host-{number}") for name in names for each in (name, name.partition(".")[0]) if not each.isdigit()
        )
    drives = [drive for facts in survey.inventory.values() for drive in facts["drives"]]
    serials = [*(drive["serial"] for drive in drives), *(each.get("drive") or "" for each in analysis.run["osd_bench"])]
    serials += [finding["serial"] or "" for finding in analysis.diagnosis["findings"]]
    for number, serial in enumerate(dict.fromkeys(each for each in serials if each and "/" not in each), 1):
        yield serial, f"drive-{number}"
    yield from ((analysis.run.get("fsid", ""), "fsid"), (analysis.run["folder"], "run-folder"))


def _servers(analysis: Analysis) -> Iterator[str]:
    """The names in the site's URLs, and that of its own registry."""
    settings = map_in(analysis.folder.stored("settings.json"))
    for key in ("s3_endpoint", "influxdb", "grafana", "cephadm", "ceph"):
        yield from (urlsplit(url).hostname or "" for url in re.findall(r"https?://[\w.-]+", str(settings.get(key))))
    if "." in (registry := str(map_in(settings.get("cephadm")).get("image") or "").partition("/")[0]):
        yield registry.partition(":")[0]
