"""Ceph's releases, and all that cephra knows of how they differ. A cluster is asked instead, where it can say."""

from __future__ import annotations

import datetime
import re
from typing import NamedTuple


class Version(NamedTuple):
    release: int
    stage: int
    """2 for a stable one."""
    point: int

    def __str__(self) -> str:
        return ".".join(map(str, self))


class Release(NamedTuple):
    name: str
    version: Version
    """What its name stands for."""
    end_of_life: datetime.date


RELEASES = {
    release.version.release: release
    for release in (
        Release("pacific", Version(16, 2, 15), datetime.date(2024, 3, 4)),
        Release("quincy", Version(17, 2, 9), datetime.date(2025, 1, 13)),
        Release("reef", Version(18, 2, 8), datetime.date(2026, 3, 31)),
        Release("squid", Version(19, 2, 7), datetime.date(2026, 10, 31)),
        Release("tentacle", Version(20, 2, 4), datetime.date(2027, 6, 1)),
        Release("umbrella", Version(21, 2, 0), datetime.date(2028, 6, 1)),
    )
}
NEWEST = RELEASES[20]
"""The newest that cephra has run on."""
SUPPORTED = (18, 20)
"""The releases that cephra has run on."""
IMAGES = "quay.io/ceph/ceph"
PACKAGES = "https://download.ceph.com"

# The types of cephx keys.
AES = 1
AES256K = 2
FIRST_WITH_AES256K = {19: Version(19, 2, 6), 20: Version(20, 2, 4)}
STATS_AUTOTUNE = "mgr_stats_period_autotune"
"""From Ceph 20 on, it lets a busy manager's counters fall a minute behind."""
STRAY_INTERVAL = "mgr/cephadm/stray_daemon_check_interval"
"""Earlier releases look for stray daemons all the time."""


def parse_release(text: str) -> Version:
    """Find the version that a release's name, its number or a whole version stands for."""
    for release in RELEASES.values():
        if text in (release.name, str(release.version.release)):
            return release.version
    match = re.fullmatch(r"v?(\d{2})(?:\.(\d)\.(\d{1,3}))?", text, re.ASCII)
    if not match:
        names = ", ".join(release.name for release in RELEASES.values())
        raise ValueError(f"should be a name ({names}), a number like 20, or a version like {NEWEST.version}")
    if int(match[1]) < min(RELEASES):
        raise ValueError(f"should be {min(RELEASES)} or later")
    return Version(int(match[1]), int(match[2] or 2), int(match[3] or 0))


def find_version(text: str | None) -> Version | None:
    """Find the first version in what a program or a package manager prints."""
    match = re.search(r"(\d+)\.(\d+)\.(\d+)", text or "")
    return Version(*map(int, match.groups())) if match else None


def has_aes256k(version: Version) -> bool:
    """Tell whether a version reads keys of the type aes256k. If so, its new clusters take no others."""
    return version >= FIRST_WITH_AES256K.get(version.release, max(FIRST_WITH_AES256K.values()))


def starts_raw_osds_with_a_db(version: Version) -> bool:
    """Tell whether cephadm can start a raw OSD that has a DB volume.

    In 20.2.4, `ceph-volume raw list` gives such an OSD's data or its DB, and never both.
    """
    return version.release < 20


def lists_sysctls(version: Version) -> bool:
    """Tell whether a version's cephadm runs `sysctl -a` before it makes an OSD, and gives up if that fails."""
    return version.release >= 20


def is_past_end_of_life(version: Version, today: datetime.date) -> bool:
    """Tell whether the Ceph project has stopped mending a release, which must not be newer than cephra knows."""
    return version.release not in RELEASES or RELEASES[version.release].end_of_life < today


def warn_of_version(version: Version, today: datetime.date) -> str | None:
    """Warn of a version that is past its end of life, or newer than cephra knows."""
    if version.release > NEWEST.version.release:
        return f"Ceph {version} is newer than {NEWEST.name} ({NEWEST.version.release}), the last that cephra has run on"
    if is_past_end_of_life(version, today):
        return f"Ceph {version} is past its end of life"
    return None
