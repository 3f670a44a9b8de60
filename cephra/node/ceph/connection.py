"""This side of `librados.py`."""

from __future__ import annotations

import json
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph import librados
from cephra.node.ceph.cli import CONF
from cephra.tools import command

ANSWER_S = 25


class Connection:
    def __init__(self) -> None:
        if not (ceph := shutil.which("ceph")):
            raise CephraError("ceph is not installed")
        with Path(ceph).open(errors="replace") as script:
            python = script.readline().removeprefix("#!").split()
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._said}
        self._process = command.spawn([*python, "-I", librados.__file__, str(CONF)], None, **pipes)

    def close(self) -> None:
        command.kill(self._process)
        self._said.close()

    def get(self, to: str, prefix: str, **arguments: Any) -> Any:
        """`to` is `mon` or `mgr`."""
        question, answer, line = self._process.stdin, self._process.stdout, b""
        assert question and answer
        try:
            question.write(json.dumps([to, {"prefix": prefix, "format": "json", **arguments}]).encode() + b"\n")
            question.flush()
            line = answer.readline() if select.select([answer], [], [], ANSWER_S)[0] else b""
        except BrokenPipeError:
            pass
        if not line:
            self._said.seek(0)
            said = self._said.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise CephraError(f"Ceph did not answer `{prefix}`{said and f': {said}'}")
        status, output, message = json.loads(line)
        if status:
            raise CephraError(f"Ceph refused `{prefix}`: {message or status}")
        return json.loads(output)
