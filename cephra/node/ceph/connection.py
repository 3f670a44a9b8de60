"""This side of `librados.py`."""

from __future__ import annotations

import contextlib
import json
import select
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph import librados
from cephra.tools import ceph_json, command

SPARE_S = 15


def python_of_ceph() -> list[str]:
    """Return the command for the Python that `ceph` runs on, which can import Ceph's bindings."""
    if not (ceph := shutil.which("ceph")):
        raise command.CommandError("ceph is not installed")
    with Path(ceph).open(errors="replace") as script:
        return script.readline().removeprefix("#!").split()


class Connection:
    def __init__(self, conf: Path, timeout_s: int) -> None:
        python = python_of_ceph()
        self._timeout_s = timeout_s
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._said}
        self._process = command.spawn([*python, "-I", librados.__file__, str(conf), str(timeout_s)], None, **pipes)
        self._receive("a request to connect")

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        command.kill(self._process)
        self._said.close()

    def get(self, to: str, prefix: str, **arguments: object) -> Any:
        """`to` is `mon` or `mgr`."""
        return ceph_json.parse(self._ask(prefix, [to, {"prefix": prefix, "format": "json", **arguments}, ""]) or "")

    def of_osds(self, numbers: Sequence[int], prefix: str, **arguments: object) -> dict[int, Any]:
        """Asks them side by side. One that refuses, or does not answer in time, is left out."""
        command = {"prefix": prefix, "format": "json", **arguments}
        texts = json.loads(self._ask(prefix, ["osds", [numbers, command], ""]) or "")
        return {number: ceph_json.parse(text) for number, text in zip(numbers, texts) if text}  # noqa: B905

    def do(self, words: Sequence[str], stdin: str) -> str | None:
        """What `ceph` would print for these words. None if they were not understood, and so not sent."""
        with command.timed(argv := ["ceph", *words]):
            return self._ask(command.describe(argv), ["words", words, stdin])

    def do_together(self, commands: Sequence[Sequence[str]]) -> bool:
        """False if one of them was not understood."""
        return (
            self._ask("; ".join(command.describe(["ceph", *each]) for each in commands), ["together", commands, ""])
            is not None
        )

    def _ask(self, name: str, request: list[object]) -> str | None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        status, output, message = self._receive(f"`{name}`")
        if status:
            raise command.CommandError(f"Ceph refused `{name}`: {command.last_lines(message) or status}")
        return None if status is None else str(output)

    def _receive(self, what: str) -> Any:
        answers = self._process.stdout
        assert answers
        if select.select([answers], [], [], self._timeout_s + SPARE_S)[0] and (line := answers.readline()):
            return json.loads(line)
        self._said.seek(0)
        said = self._said.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.close()
        raise CephraError(f"Ceph did not answer {what}{said and f': {said}'}")
