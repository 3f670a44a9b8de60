"""Argument lists and options in the form of files."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

FIO_ARGUMENTS = ("--output-format=", "--status-interval=", "--eta=")
"""What fio takes on its command line only."""


def script(about: str, lines: Iterable[str], stop_on_error: bool = True) -> str:
    return "\n".join(["#!/bin/sh", f"# {about}", *(["set -e"] if stop_on_error else []), *lines, ""])


def commands(about: str, argvs: Iterable[Sequence[str]], stop_on_error: bool = True) -> str:
    return script(about, map(shlex.join, argvs), stop_on_error)


def at_once(about: str, argvs: Mapping[str, Sequence[str]]) -> str:
    """Each prints into a file of its name. The script fails if one of them does."""
    starts = [f'{shlex.join(argv)} > {shlex.quote(name)} & started="$started $!"' for name, argv in argvs.items()]
    end = ['for each in $started; do wait "$each" || failed=1; done', 'exit "$failed"']
    return script(about, ["started= failed=0", *starts, *end])


def job_file(about: str, argv: Sequence[str]) -> str:
    options = [word.removeprefix("--") for word in argv[1:] if not word.startswith(FIO_ARGUMENTS)]
    lines = [f"\n[{option[5:]}]" if option.startswith("name=") else option for option in options]
    return "\n".join([f"# {about}", "[global]", *lines, ""])


def ceph_conf(config: Mapping[str, Mapping[str, str]]) -> str:
    """A ceph.conf has no masks, such as osd/class:ssd."""
    lines = ["# To read, or to compare with a paper's. options.sh applies the same, and also options with a mask."]
    for who, options in config.items():
        if options and "/" not in who:
            lines += ["", f"[{who}]", *(f"{name} = {_escaped(value)}" for name, value in options.items())]
    return "\n".join([*lines, ""])


def _escaped(value: str) -> str:
    return re.sub(r"""[\\#;"'\[]|^=""", r"\\\g<0>", value)
