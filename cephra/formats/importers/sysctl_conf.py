"""Imports sysctl.conf and the files of sysctl.d, by the rules that procps and systemd share."""

from __future__ import annotations

import re

from cephra.formats.importers import options
from cephra.formats.importers.imported import Imported
from cephra.plan.cluster.risky_settings import matches

KIND = "a sysctl.conf"
_TOP_LEVEL = r"(abi|crypto|debug|dev|fs|fscache|kernel|net|sunrpc|user|vm)"
READ_ONLY = (
    "crypto.fips_*", "dev.cdrom.info", "fs.aio-nr", "fs.binfmt_misc.*", "fs.dentry-state", "fs.file-nr",
    "fs.inode-nr", "fs.inode-state", "fs.quota.*_dquots", "fs.quota.cache_hits", "fs.quota.drops", "fs.quota.lookups",
    "fs.quota.reads", "fs.quota.syncs", "fs.quota.writes", "kernel.arch", "kernel.bootloader_*",
    "kernel.cap_last_cap", "kernel.core_modes", "kernel.*_next_id", "kernel.ngroups_max", "kernel.ns_last_pid",
    "kernel.osrelease", "kernel.ostype", "kernel.pty.nr", "kernel.random.boot_id", "kernel.random.entropy_avail",
    "kernel.random.poolsize", "kernel.random.uuid", "kernel.seccomp.actions_avail", "kernel.tainted",
    "kernel.version", "net.ipv?.conf.*.mc_forwarding", "net.*.available_*", "net.ipv4.tcp_available_*",
    "net.ipv4.tcp_ehash_entries", "net.ipv4.udp_hash_entries", "net.netfilter.nf_conntrack_count",
    "sunrpc.transports", "vm.nr_pdflush_threads",
)  # fmt: skip
"""Values that the kernel reports. Nobody sets them, so a file that has one is the output of `sysctl -a`."""
TUNABLE = (
    "fs.aio-max-nr", "fs.file-max", "fs.nr_open", "kernel.numa_balancing", "kernel.pid_max", "kernel.threads-max",
    "net.core.?mem_*", "net.core.busy_*", "net.core.default_qdisc", "net.core.netdev_budget*",
    "net.core.netdev_max_backlog", "net.core.optmem_max", "net.core.somaxconn", "net.ipv4.ip_local_port_range",
    "net.ipv4.tcp_*", "net.ipv4.udp_?mem_min", "net.netfilter.nf_conntrack_max", "vm.dirty_*", "vm.max_map_count",
    "vm.min_free_kbytes", "vm.swappiness", "vm.vfs_cache_pressure", "vm.zone_reclaim_mode",
)  # fmt: skip
"""The settings that are tuned for storage. Only these carry over from the output of `sysctl -a`."""
_DIRTY_LIMITS = ("vm.dirty_bytes", "vm.dirty_ratio", "vm.dirty_background_bytes", "vm.dirty_background_ratio")


def convert(text: str) -> Imported:
    """Import a sysctl.conf, or the output of `sysctl -a`."""
    imported = Imported(KIND)
    settings = _parse_settings(text, imported)
    if any(matches(name, READ_ONLY) for name in settings):
        settings = _select_tuning_from_dump(settings, imported)
    for name, value in settings.items():
        options.carry_sysctl(imported, name, _strip_comment_and_quotes(name, value, imported), where=name)
    return imported


def _parse_settings(text: str, imported: Imported) -> dict[str, str]:
    settings: dict[str, str] = {}
    for number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.strip()
        if not line or line.startswith(("#", ";")):
            continue
        key, equals, raw_value = line.partition("=")
        name = _normalize_name(key)
        value = " ".join(raw_value.split())
        if not equals or not value:
            imported.leave_out(f"line {number}", "it sets nothing, and sysctl skips it too")
        elif not re.fullmatch(rf"{_TOP_LEVEL}\.[\w./:@*?\[\]-]{{1,120}}", name, re.ASCII):
            imported.leave_out(f"line {number}", "it names no setting of the kernel")
        elif re.search(r"[*?\[\]]", name):
            imported.leave_out(name, "a site takes no wildcards here; name each setting")
        else:
            if name in settings and settings[name] != value:
                imported.note_difference(name, "it is given more than once, and the last counts")
            settings[name] = value
    return settings


def _strip_comment_and_quotes(name: str, value: str, imported: Imported) -> str:
    commented = re.match(r"(?P<numbers>[-\d ]+)[#;]", value)
    if commented:
        imported.note_difference(name, "sysctl hands the kernel a comment after a value; here the numbers stand alone")
        value = commented["numbers"].strip()
    quoted = re.fullmatch(r"""(["'])(?P<text>.+)\1""", value)
    if quoted:
        imported.note_difference(name, "sysctl hands the kernel the quotes too; here the value stands alone")
        value = quoted["text"].strip()
    return value


def _select_tuning_from_dump(settings: dict[str, str], imported: Imported) -> dict[str, str]:
    """Keep only the tuning for storage. `sysctl -a` also lists a kernel's state, interfaces and a thousand defaults."""
    imported.kind = "the output of `sysctl -a`"
    tuning = {}
    for name, value in settings.items():
        if matches(name, READ_ONLY):
            imported.leave_out(name, "the kernel reports it, and it is not a setting")
        elif not matches(name, TUNABLE):
            imported.leave_out(
                name, "`sysctl -a` lists defaults too, and this is no tuning for storage; add it if you set it"
            )
        elif name in _DIRTY_LIMITS and value == "0":
            imported.leave_out(name, "it reads 0 while its twin, in bytes or as a ratio, is in force")
        else:
            tuning[name] = value
    if tuning:
        imported.note_difference(
            "os.sysctl", "`sysctl -a` does not tell what was set from what is that kernel's default"
        )
    return tuning


def _normalize_name(key: str) -> str:
    """Return the name of a setting with dots as its separators.

    Where the first separator is a slash, a dot is part of a name, as in net/ipv4/conf/eth0.100/rp_filter.
    """
    # A leading - only silences a failure.
    name = key.strip().removeprefix("-").lstrip("/")
    if re.match(r"\w+/", name):
        name = name.translate(str.maketrans("./", "/."))
    # Below the top level, capitals may be those of an interface's name.
    return name if name[:1].islower() else name.lower()
