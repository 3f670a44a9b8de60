"""The causes of slowness, by the part that they lie in. Every module here is searched, so a new one needs no entry."""

from __future__ import annotations

import functools
import importlib
import pkgutil

from cephra.diagnosis.rule import Rule


@functools.cache
def load_rules() -> dict[str, Rule]:
    """Collect the rules of all modules in this package, by their cause."""
    rules: dict[str, Rule] = {}
    for entry in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{entry.name}")
        for value in vars(module).values():
            if isinstance(value, Rule) and rules.setdefault(value.cause, value) is not value:
                raise ValueError(f"Two rules have the cause {value.cause}")
    return rules
