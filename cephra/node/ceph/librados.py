"""Commands on an open connection, which take milliseconds where the `ceph` command takes half a second.

Salt's own Python cannot import `rados`. So this file is also a program, which `Connection` runs with the Python
that `ceph` uses: a JSON line in for each command, and one out.
"""

from __future__ import annotations

import importlib
import json
import sys

TIMEOUT_S = "10"


def serve(conf: str) -> None:
    limits = {"client_mount_timeout": TIMEOUT_S, "rados_mon_op_timeout": TIMEOUT_S}
    with importlib.import_module("rados").Rados(conffile=conf, conf=limits) as cluster:
        for line in sys.stdin:
            to, command = json.loads(line)
            status, output, message = getattr(cluster, f"{to}_command")(json.dumps(command), b"")
            print(json.dumps([status, output.decode(errors="replace"), message]), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
