"""cephra's gateways. Their zone, user and buckets lie wholly in cephra's pools, apart from any other zone's."""

from __future__ import annotations

import contextlib
import json
from functools import partial
from typing import Any

from cephra.drivers.data import DELETION_S
from cephra.node.ceph import json_output
from cephra.node.ceph.build import placed, pools
from cephra.node.ceph.cli import CONF, Ceph
from cephra.node.outcome import Change
from cephra.node.pillar import GatewayPlan
from cephra.tools.command import run
from cephra.tools.generator.s3_client import Access, Connection, Unreachable

ZONE = USER = "cephra"
SERVICE = f"rgw.{ZONE}"
META_POOL, INDEX_POOL = "cephra-s3-meta", "cephra-s3-index"
OPTIONS = {
    **{f"rgw_{kind}_root_pool": META_POOL for kind in ("realm", "period", "region", "zonegroup", "zone")},
    **{"rgw_zonegroup": ZONE, "rgw_zone": ZONE},
}
"""Without them, RGW would make or use the cluster's own .rgw.root."""


def admin_command(*words: str) -> list[str]:
    """Return the arguments that run radosgw-admin on cephra's zone."""
    return ["radosgw-admin", "--conf", str(CONF), *words, *(f"--{name}={value}" for name, value in OPTIONS.items())]


def admin(*words: str, stdin: str = "", check: bool = True, timeout: float = 600) -> Any:
    printed = run(admin_command(*words), stdin=stdin, check=check, timeout=timeout).stdout
    return json_output.parse(printed.strip() or "null")


def compare(ceph: Ceph, plan: GatewayPlan, patience_s: float) -> list[Change]:
    def make() -> None:
        pools.open_to(ceph, "rgw", [META_POOL, INDEX_POOL, *plan["pools"]])
        _make_zone(plan["pools"])
        _make_user(plan["access"])
        for name, value in {**OPTIONS, **plan["config"]}.items():
            ceph.do("config", "set", f"client.{SERVICE}", name, value)
        if pem := plan["spec"]["spec"].get("rgw_frontend_ssl_certificate"):
            # cephadm stores it only once the first gateway has started, which then fails without it.
            ceph.do("config-key", "set", f"rgw/cert/{SERVICE}", "-i", "-", stdin=str(pem))
        ceph.apply(plan["spec"])
        placed.await_ready(ceph, SERVICE, partial(unready, plan["access"]), patience_s)

    return placed.compare(ceph, SERVICE, plan, plan["access"]["endpoints"], make)


def unready(access: Access) -> str | None:
    """The first endpoint that does not let the user list its buckets, and why."""
    for number, url in enumerate(access["endpoints"]):
        try:
            with contextlib.closing(Connection(access, number, timeout_s=30)) as connection:
                if error := connection.request("GET", "/").error:
                    return f"gateway {url} answers {error}"
        except Unreachable as error:
            return str(error)
    return None


def _make_zone(data_pools: list[str]) -> None:
    if not admin("zonegroup", "get", check=False):
        # `zonegroup create` would want a realm.
        admin("zonegroup", "set", stdin=json.dumps({"id": ZONE, "name": ZONE, "api_name": ZONE, "is_master": True}))
    zone = admin("zone", "get", check=False) or admin("zone", "create", "--master")
    for key, value in zone.items():
        if isinstance(value, str) and value.startswith(f"{ZONE}.rgw."):
            zone[key] = f"{META_POOL}:{key}"
    zone["placement_pools"] = [{"key": pool, "val": _placement(pool)} for pool in data_pools]
    admin("zone", "set", stdin=json.dumps(zone))
    group = admin("zonegroup", "get")
    group["placement_targets"] = [{"name": pool, "tags": [], "storage_classes": ["STANDARD"]} for pool in data_pools]
    admin("zonegroup", "set", stdin=json.dumps({**group, "default_placement": data_pools[0]}))


def _placement(pool: str) -> dict[str, object]:
    classes = {"STANDARD": {"data_pool": f"{pool}:s3"}}
    return {"index_pool": INDEX_POOL, "data_extra_pool": f"{INDEX_POOL}:uploads", "storage_classes": classes}


def _make_user(access: Access) -> None:
    """The secret goes on standard input."""
    if USER not in admin("user", "list"):
        admin("user", "create", f"--uid={USER}", f"--display-name={USER}", "--max-buckets=0")
    user = admin("metadata", "get", f"user:{USER}")
    user["data"]["keys"] = [{"user": USER, "access_key": access["access_key"], "secret_key": access["secret_key"]}]
    admin("metadata", "put", f"user:{USER}", stdin=json.dumps(user))


def collect_garbage(ceph: Ceph) -> None:
    """RGW would keep the tails of deleted objects for two hours."""
    if placed.is_ours(ceph, SERVICE):
        admin("gc", "process", "--include-all", timeout=DELETION_S)


def remove(ceph: Ceph, test: bool) -> list[str]:
    """Returns what there was. The zone, the user and the buckets go with the pools."""
    if (is_there := placed.is_ours(ceph, SERVICE)) and not test:
        placed.remove(ceph, SERVICE)
    return [f"service {SERVICE}"] if is_there else []
