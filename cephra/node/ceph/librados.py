"""Commands on an open connection, which take milliseconds where the `ceph` command takes half a second.

Salt's own Python cannot import `rados`. So this file is also a program, which `Connection` runs with the Python
that `ceph` uses: a JSON line in for each command, and one out.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

SIDE_BY_SIDE = 128


def serve(conf: str, timeout_s: str) -> None:
    limits = {"client_mount_timeout": str(min(int(timeout_s), 30)), "rados_mon_op_timeout": timeout_s}
    limits["rados_osd_op_timeout"] = timeout_s
    with importlib.import_module("rados").Rados(conffile=conf, conf=limits) as cluster:
        _answer(0, b"", "")
        for line in sys.stdin:
            to, command, stdin = json.loads(line)
            if to == "osds":
                _answer(0, json.dumps(_of_osds(cluster, *command)).encode(), "")
            elif to == "together":
                with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
                    answers = list(
                        pool.map(functools.partial(_send, cluster), [_understood(cluster, w) for w in command])
                    )
                _answer(*next((each for each in answers if each[0] != 0), (0, b"", "")))
            elif to == "words":
                _answer(*_send(cluster, _understood(cluster, command), stdin))
            else:
                _answer(*getattr(cluster, f"{to}_command")(json.dumps(command), stdin.encode()))


def _send(cluster: Any, command: dict[str, Any], stdin: str = "") -> Any:
    to = "mgr" if command.get("target", ["mon"])[0] in ("mgr", "mon-mgr") else "mon"
    return getattr(cluster, f"{to}_command")(json.dumps(command), stdin.encode()) if command else (None, b"", "")


def _of_osds(cluster: Any, numbers: list[int], command: dict[str, Any]) -> list[str | None]:
    def ask(number: int) -> str | None:
        status, output, _ = cluster.osd_command(number, json.dumps(command), b"")
        return None if status else output.decode(errors="replace")

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return list(pool.map(ask, numbers))


@functools.cache
def _described(cluster: Any) -> dict[str, Any]:
    return dict(json.loads(cluster.mon_command(json.dumps({"prefix": "get_command_descriptions"}), b"")[1]))


def _understood(cluster: Any, words: list[str]) -> dict[str, Any]:
    """As the `ceph` command would send these words; empty if its parser is not to be had, or does not take them."""
    wants_json = words[0] == "--format=json"
    words = words[wants_json:]

    def may_fit(signature: list[object]) -> bool:
        """The parser takes a tenth of a second to try them all."""
        prefix = list(itertools.takewhile(lambda word: isinstance(word, str), signature))
        return prefix == words[: len(prefix)]

    try:
        parser = importlib.import_module("ceph_argparse")
        fitting = {key: each for key, each in _described(cluster).items() if may_fit(each["sig"])}
        command = dict(parser.validate_command(parser.parse_json_funcsigs(json.dumps(fitting), "cli"), words) or {})
    except Exception:
        return {}
    return {**command, "format": "json"} if command and wants_json else command


def _answer(status: int | None, output: bytes, message: str) -> None:
    print(json.dumps([status, output.decode(errors="replace"), message]), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
