"""What reaches minions needs nothing that a minion lacks.

The order of imports is import-linter's to check: see pyproject.toml.
"""

import ast
import sys

from cephra.node import version
from cephra.workspace import TREE

PACKAGE, LINKS = TREE / "cephra", TREE / "salt/_utils/cephra"
SYNCED = {path.stem for path in LINKS.iterdir()} - {"__pycache__"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_the_digest_of_the_code_covers_what_is_synced():
    assert {pattern.partition("/")[0].removesuffix(".py") for pattern in version.SYNCED} == SYNCED


def test_minions_need_the_standard_library_only():
    for path in {path for pattern in version.SYNCED for path in PACKAGE.glob(pattern)}:
        for top, *rest in imports(path):
            assert rest[0] in SYNCED if top == "cephra" else top in {*sys.stdlib_module_names, "salt"}, path


def test_the_digest_takes_in_a_new_sub_package(tmp_path):
    (tmp_path / "tools/new").mkdir(parents=True)
    (module := tmp_path / "tools/new/tool.py").touch()
    assert [path for pattern in version.SYNCED for path in tmp_path.glob(pattern)] == [module]
