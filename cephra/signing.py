"""Signatures on data that crosses Salt's event bus, where any minion can claim any name."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Mapping


def signature(key: str, data: object) -> str:
    return hmac.new(key.encode(), json.dumps(data, sort_keys=True).encode(), hashlib.sha256).hexdigest()


def holds(key: str, data: object, claimed: object) -> bool:
    try:
        return hmac.compare_digest(str(claimed).encode(), signature(key, data).encode())
    except (TypeError, ValueError, RecursionError):
        return False


def signed(key: str, token: str, data: Mapping[str, object]) -> dict[str, object]:
    """`token` ties it to one order."""
    return {**data, "signature": signature(key, [token, data])}


def is_signed(key: str, token: str, data: object) -> bool:
    if not isinstance(data, dict):
        return False
    return holds(
        key, [token, {name: value for name, value in data.items() if name != "signature"}], data.get("signature")
    )


def name_of(key: str) -> str:
    """Tells a key from another, and nothing of it."""
    return signature(key, "name")[:16]


def proof(key: str, jid: str) -> str:
    """Only the master and the key's minion can make this, and it holds for one job."""
    return signature(key, ["job", jid])


def proves(key: str, jid: str, claimed: object) -> bool:
    return holds(key, ["job", jid], claimed)
