"""Lets the master tell whether a minion runs the same code as itself."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest(paths: Iterable[Path]) -> str:
    """Hash the contents of some files, whatever their names and their order."""
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def digest_adapters(*folders: Path) -> str:
    """Hash cephra's Salt modules in these folders, which may hold other formulas' too."""
    return digest(path for folder in folders for path in folder.glob("cephra*.py"))


_PACKAGE = Path(__file__).parents[1]
SYNCED_MODULES = ("__init__", "clock", "english", "errors", "files", "masking", "signing", "units")
SYNCED_PACKAGES = ("calls", "drivers", "model", "node", "services", "tools")
SYNCED = [f"{module}.py" for module in SYNCED_MODULES] + [f"{package}/**/*.py" for package in SYNCED_PACKAGES]
"""What the links in salt/_utils/cephra bring to minions."""
LIBRARY = digest(path for pattern in SYNCED for path in _PACKAGE.glob(pattern))
"""The digest of the synced library. It is taken on import, so it also shows a process that still holds older code."""
