"""Tells a file's kind from its content."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from cephra.errors import CephraError
from cephra.importers import cbt, ceph_conf, ceph_salt_export, config_dump, specs, sysctl_conf
from cephra.importers.imported import Imported
from cephra.ra import reading
from cephra.ra.keys import folded
from cephra.ra.tree import Tree

TAKES = (
    "`cephra import` takes a CBT job, ceph.conf, `ceph config dump`, sysctl.conf, cephadm's service specs, "
    "`ceph orch host ls` or `ceph-salt export`"
)
_READ = "a load tool's output; `cephra read` takes that"
OTHERS = {
    r'"fio version"|^fio-\d|^Run status group|^\d;fio-|(?i:^[^\w\n]*total[ _]time[ _]run)|"test_start"': _READ,
    r"^[ \t]*(ioengine|rw|readwrite|bs|iodepth)[ \t]*=": "a fio job file; write its jobs as `benchmark.workloads`",
    r"^[ \t]*caps (mon|osd|mgr|mds)[ \t]*=": "a keyring; cephra makes a key of its own",
    r"^cephra:": "a site already",
}
_HEADING = re.compile(r"^[ \t]*\[[^\[\],\n]+\][ \t]*([#;].*)?$", re.MULTILINE)
_YAML = re.compile(
    r"""^[ \t-]*["']?(cluster|benchmarks|service_type|hostname|data_devices|minions|ceph-salt)["']? *:""", re.I | re.M
)


def read(paths: Sequence[Path]) -> dict[str, Imported]:
    """By file. Files of specs count as one, as one may have the hosts that another's labels mean."""
    imports: dict[str, Imported] = {}
    of_specs: dict[str, list[Tree]] = {}
    for path in paths:
        found = _recognised(re.sub(r"\r\n?", "\n", reading.text_of(path)), str(path))
        if isinstance(found, list):
            of_specs[str(path)] = found
        else:
            imports[str(path)] = _converted(found, str(path))
    if origin := ", ".join(of_specs):
        documents = [document for each in of_specs.values() for document in each]
        hosts = next((each.site["roles"]["osd"] for each in imports.values() if each.kind == ceph_salt_export.KIND), ())
        imports[origin] = _converted(partial(specs.convert, documents, hosts), origin)
    return imports


def _converted(convert: Callable[[], Imported], origin: str) -> Imported:
    try:
        return convert()
    except CephraError as error:
        raise CephraError(f"{origin}: {error}") from None


def _recognised(text: str, origin: str) -> Callable[[], Imported] | list[Tree]:
    """What converts it, or its specs."""
    documents = _documents(text, origin)
    if any(specs.is_spec(each) or specs.is_host(each) or specs.is_drive_groups(each) for each in documents):
        return documents
    if hosts := specs.hosts_in_table(text):
        return hosts
    if rows := config_dump.rows_in(text, documents):
        return partial(config_dump.convert, rows)
    keys = {folded(key) for each in documents if isinstance(each, dict) for key in each}
    convert = cbt.convert if "benchmarks" in keys or keys == {"cluster"} else None
    convert = convert or (ceph_salt_export.convert if ceph_salt_export.is_export(keys) else None)
    if convert and len(documents) > 1:
        raise CephraError(f"{origin}: holds {len(documents)} documents; import one at a time")
    if convert:
        return partial(convert, documents[0])
    for marks, what in OTHERS.items():
        if re.search(marks, text, re.MULTILINE):
            raise CephraError(f"{origin}: is {what}")
    has_sections = _HEADING.search(text)
    if not documents and not has_sections and sysctl_conf.MARKS.search(text):
        return partial(sysctl_conf.convert, text)
    if not documents and ceph_conf.MARKS.search(text):
        return partial(ceph_conf.convert, text)
    empty = not re.search(r"^[ \t]*[^\s#;]", text, re.MULTILINE)
    raise CephraError(f"{origin}: {'holds no settings' if empty else 'is of no kind that cephra knows'}. {TAKES}")


def _documents(text: str, origin: str) -> list[Tree]:
    """JSON, or YAML that has a key of a known kind. A list counts as its items."""
    try:
        found = [reading.plain(json.loads(text), origin)]
    except RecursionError:
        raise CephraError(f"{origin}: nested deeper than {reading.MAX_DEPTH} levels") from None
    except ValueError as error:
        try:
            found = reading.documents(text, origin) if _YAML.search(text) else []
        except CephraError:
            if isinstance(error, json.JSONDecodeError) and re.search(r"^[{\[]\s*[{\"]", text, re.MULTILINE):
                raise CephraError(f"{origin}: line {error.lineno}: is not JSON: {error.msg.lower()}") from None
            raise
    return [item for each in found for item in (each if isinstance(each, list) else [each])]
