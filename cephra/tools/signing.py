"""Signatures on data that crosses Salt's event bus, where any minion can claim any name."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Mapping
from typing import Any


def signature(key: str, data: Any) -> str:
    return hmac.new(key.encode(), json.dumps(data, sort_keys=True).encode(), hashlib.sha256).hexdigest()


def holds(key: str, data: Any, claimed: Any) -> bool:
    try:
        return hmac.compare_digest(str(claimed).encode(), signature(key, data).encode())
    except (TypeError, ValueError, RecursionError):
        return False


def signed(key: str, token: str, data: Mapping[str, Any]) -> dict[str, Any]:
    """`token` ties it to one order."""
    return {**data, "signature": signature(key, [token, data])}


def is_signed(key: str, token: str, data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    return holds(
        key, [token, {name: value for name, value in data.items() if name != "signature"}], data.get("signature")
    )
