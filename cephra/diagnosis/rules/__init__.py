"""The causes of slowness, by the part that they lie in. Every module here is loaded, so a new one needs no entry."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
