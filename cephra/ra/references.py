"""Secrets that a site refers to, as in `password: {pillar: "vault:registry"}`, and does not hold."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from cephra.ra.tree import Map, Tree, map_in

SECRETS = (
    ("cephadm", "registry", "password"),
    ("cephadm", "ssh", "private_key"),
    ("s3_endpoint", "secret_key"),
    *((server, key) for server in ("influxdb", "grafana") for key in ("password", "token")),
    *(("influxdb", "reader", key) for key in ("password", "token")),
)
OUT_OF_REACH = "(not-in-this-pillar)"
"""Stands for a secret that the pillar at hand lacks: most minions need none, and `cephra plan` has no pillar."""

Place = tuple[str, ...]


def to(key: str) -> Map:
    return {"pillar": key}


def at(data: Tree, path: Place | list[str]) -> Tree:
    for key in path:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def followed(settings: Mapping[str, Tree], pillar: Mapping[str, Tree]) -> tuple[Map, dict[Place, str]]:
    """The settings with the secrets in place, and by their place the pillar keys that hold none."""
    filled, missing = copy.deepcopy(dict(settings)), {}
    for path in SECRETS:
        if isinstance(value := at(filled, path), dict) and [key.strip().lower() for key in value] == ["pillar"]:
            key = str(next(iter(value.values()))).strip()
            secret = at(dict(pillar), key.split(":"))
            if type(secret) not in (str, int) or secret == "":
                secret, missing[path] = OUT_OF_REACH, key
            map_in(at(filled, path[:-1]))[path[-1]] = str(secret)
    return filled, missing
