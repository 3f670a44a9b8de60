"""Hands the functions of an `ExecutionModule` to Salt's loader."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from salt.exceptions import CommandExecutionError

from cephra.calls import Declared, ExecutionModule, Minion
from cephra.errors import CephraError
from cephra.node.ceph.cli import Ceph


def export(module: ExecutionModule, namespace: dict[str, Any]) -> None:
    """Define each of the module's functions in `namespace`, which is the `globals()` of a file in `_modules`."""
    for name, function in module.functions.items():
        namespace[name] = _as_salt_function(name, function, namespace)


def _as_salt_function(name: str, function: Declared, namespace: Mapping[str, Any]) -> Callable[..., object]:
    """Wrap a function so that it gets its `Minion`, and so that an error fails the job without a traceback."""

    def salt_function(*args: object, **kwargs: object) -> object:
        # The loader puts these three into the namespace only after the file has been imported.
        minion = Minion(namespace["__opts__"], namespace["__grains__"], namespace["__salt__"], Ceph)
        try:
            return function.body(minion, *args, **kwargs)
        except (CephraError, OSError) as error:
            raise CommandExecutionError(str(error)) from None

    salt_function.__name__ = name
    salt_function.__doc__ = function.documentation
    # The loader passes over a function that seems imported, and matches a job's arguments against the signature.
    salt_function.__module__ = namespace["__name__"]
    vars(salt_function)["__signature__"] = function.signature
    return salt_function
