"""Commands on an open connection, which take milliseconds where the `ceph` command takes half a second.

Salt's own Python cannot import `rados`. So this file is also a program, which `Connection` runs with the Python
that `ceph` uses: a JSON line in for each command, and one out.
"""

from __future__ import annotations

import importlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

SIDE_BY_SIDE = 128


def serve(conf: str, timeout_s: str) -> None:
    limits = {"client_mount_timeout": str(min(int(timeout_s), 30)), "rados_mon_op_timeout": timeout_s}
    limits["rados_osd_op_timeout"] = timeout_s
    with importlib.import_module("rados").Rados(conffile=conf, conf=limits) as cluster:
        signatures: dict[str, Any] = {}
        _answer(0, b"", "")
        for line in sys.stdin:
            to, command, stdin = json.loads(line)
            if to == "words":
                command = _understood(cluster, signatures, command)
                to = "mgr" if command.get("target", ["mon"])[0] in ("mgr", "mon-mgr") else "mon"
            if to == "osds":
                _answer(0, json.dumps(_of_osds(cluster, *command)).encode(), "")
            elif command:
                _answer(*getattr(cluster, f"{to}_command")(json.dumps(command), stdin.encode()))
            else:
                _answer(None, b"", "")


def _of_osds(cluster: Any, numbers: list[int], command: dict[str, Any]) -> list[str | None]:
    def ask(number: int) -> str | None:
        status, output, _ = cluster.osd_command(number, json.dumps(command), b"")
        return None if status else output.decode(errors="replace")

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return list(pool.map(ask, numbers))


def _understood(cluster: Any, signatures: dict[str, Any], words: list[str]) -> dict[str, Any]:
    """As the `ceph` command would send these words; empty if its parser is not to be had, or does not take them."""
    try:
        parser = importlib.import_module("ceph_argparse")
        if not signatures:
            described = cluster.mon_command(json.dumps({"prefix": "get_command_descriptions"}), b"")[1]
            signatures.update(parser.parse_json_funcsigs(described.decode(), "cli"))
        wants_json = words[0] == "--format=json"
        command = dict(parser.validate_command(signatures, words[wants_json:]) or {})
    except Exception:
        return {}
    return {**command, "format": "json"} if command and wants_json else command


def _answer(status: int | None, output: bytes, message: str) -> None:
    print(json.dumps([status, output.decode(errors="replace"), message]), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
