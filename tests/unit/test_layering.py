"""Imports run one way, and what reaches minions needs nothing that a minion lacks."""

import ast
import sys

import pytest

from cephra.workspace import TREE

LAYERS = [{"cli"}, {"lab"}, {"importers"}, {"report"}, {"run"}, {"metrics"}, {"plan"}, {"ra"}, {"node"}, {"tools"}]
LAYERS += [{"workspace", "files"}, {"errors", "__init__"}]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
SYNCED = {path.stem for path in (TREE / "salt/_utils/cephra").iterdir()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("package", sorted(RANK))
def test_imports(package):
    single = TREE / "cephra" / f"{package}.py"
    paths = [single] if single.exists() else list((TREE / "cephra" / package).rglob("*.py"))
    assert paths
    for path in paths:
        for top, *rest in imports(path):
            assert top != "cephra" or RANK[rest[0]] >= RANK[package], f"{path} imports {rest[0]}"
            if package in SYNCED:
                assert rest[0] in SYNCED if top == "cephra" else top in {*sys.stdlib_module_names, "salt"}, path
