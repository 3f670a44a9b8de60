"""sysctl.conf and the files of sysctl.d, by the rules that procps and systemd share."""

from __future__ import annotations

import re

from cephra.importers import options
from cephra.importers.imported import Imported

KIND = "a sysctl.conf"
_TOP = r"(abi|crypto|debug|dev|fs|fscache|kernel|net|sunrpc|user|vm)"
MARKS = re.compile(rf"^[ \t]*-?/?{_TOP}[./][^\s=]+[ \t]*=", re.IGNORECASE | re.MULTILINE)


def convert(text: str) -> Imported:
    imported = Imported(KIND)
    found: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("#", ";")):
            continue
        written, equals, value = line.partition("=")
        # A leading - only silences a failure.
        name, value = _dotted(written.strip().removeprefix("-").lstrip("/")), " ".join(value.split())
        if not equals or not value:
            imported.leave(f"line {number}", "it sets nothing, and sysctl skips it too")
        elif not re.fullmatch(rf"{_TOP}\.[\w./:@*?\[\]-]{{1,120}}", name, re.ASCII):
            imported.leave(f"line {number}", "it names no setting of the kernel")
        elif re.search(r"[*?\[\]]", name):
            imported.leave(name, "a site takes no wildcards here; name each setting")
        else:
            if found.get(name, value) != value:
                imported.differ(name, "it is given more than once, and the last counts")
            found[name] = value
    for name, value in found.items():
        if commented := re.match(r"([-\d ]+)[#;]", value):
            imported.differ(name, "sysctl hands the kernel a comment after a value; here the numbers stand alone")
            value = commented[1].strip()
        if quoted := re.fullmatch(r"""(["'])(.+)\1""", value):
            imported.differ(name, "sysctl hands the kernel the quotes too; here the value stands alone")
            value = quoted[2].strip()
        options.carry_sysctl(imported, name, value, name)
    return imported


def _dotted(name: str) -> str:
    """Where the first separator is a slash, a dot is part of a name, as in net/ipv4/conf/eth0.100/rp_filter."""
    if re.match(r"\w+/", name):
        name = name.translate(str.maketrans("./", "/."))
    # Below the top, capitals may be those of an interface's name.
    return name if name[:1].islower() else name.lower()
