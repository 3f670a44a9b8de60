"""Argument lists and options in the form of files."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

FIO_ARGUMENTS = ("--output-format=", "--status-interval=", "--eta=")
"""What fio takes on its command line only."""


def format_script(about: str, lines: Iterable[str], stop_on_error: bool = True) -> str:
    """Write lines as a shell script that begins with the comment `about`."""
    head = ["#!/bin/sh", f"# {about}"]
    if stop_on_error:
        head.append("set -e")
    return "\n".join([*head, *lines, ""])


def format_in_turn(about: str, argvs: Iterable[Sequence[str]], stop_on_error: bool = True) -> str:
    """Write a script that runs commands one after another."""
    return format_script(about, map(shlex.join, argvs), stop_on_error)


def format_at_once(about: str, argvs_by_output: Mapping[str, Sequence[str]]) -> str:
    """Write a script that runs commands side by side, each printing into its own file. It fails if one of them does."""
    lines = ["started= failed=0"]
    for output, argv in argvs_by_output.items():
        lines.append(f'{shlex.join(argv)} > {shlex.quote(output)} & started="$started $!"')
    lines += ['for each in $started; do wait "$each" || failed=1; done', 'exit "$failed"']
    return format_script(about, lines)


def is_fio(argv: Sequence[str]) -> bool:
    """Tell whether a command can be written as a job file of fio's."""
    return argv[0] == "fio"


def format_job_file(about: str, argv: Sequence[str]) -> str:
    """Write a command line of fio's as a job file."""
    lines = [f"# {about}", "[global]"]
    for word in argv[1:]:
        if word.startswith("--name="):
            lines += ["", f"[{word.removeprefix('--name=')}]"]
        elif not word.startswith(FIO_ARGUMENTS):
            lines.append(word.removeprefix("--"))
    return "\n".join([*lines, ""])


def format_ceph_conf(config: Mapping[str, Mapping[str, str]]) -> str:
    """Write options as a ceph.conf. That has no masks, such as osd/class:ssd, so those options are left out."""
    lines = ["# To read, or to compare with a paper's. options.sh applies the same, and also options with a mask."]
    for who, options in config.items():
        if options and "/" not in who:
            lines += ["", f"[{who}]"]
            lines += [f"{name} = {_escape_for_ceph_conf(value)}" for name, value in options.items()]
    return "\n".join([*lines, ""])


def _escape_for_ceph_conf(value: str) -> str:
    return re.sub(r"""[\\#;"'\[]|^=""", r"\\\g<0>", value)
