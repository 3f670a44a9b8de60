"""The checks, by their subject. A new one in a listed module needs no entry."""

from __future__ import annotations

from cephra.audit.check import Check
from cephra.audit.checks import balance, health, options, placement, protection, software, stores

MODULES = (health, protection, placement, balance, stores, options, software)
"""Among concerns of one severity, this is the order."""


def list_checks() -> list[Check]:
    return [value for module in MODULES for value in vars(module).values() if isinstance(value, Check)]
