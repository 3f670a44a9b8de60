"""Gives each output in the files to the importer of its kind, and names the lines that none of them takes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from cephra.errors import CephraError
from cephra.formats.importers import cbt, ceph_conf, ceph_salt_export, config_dump, rook, specs, sysctl_conf
from cephra.formats.importers.imported import Imported, shown
from cephra.formats.pastes import kinds
from cephra.formats.pastes.lines import ranges_text
from cephra.formats.pastes.split import Output, split, unused
from cephra.ra import reading
from cephra.ra.keys import fold
from cephra.ra.tree import Tree, get_map

TAKES = (
    "`cephra import` takes a CBT job, ceph.conf, `ceph config dump`, sysctl.conf, cephadm's service specs, "
    "`ceph orch host ls` or `ceph-salt export`"
)
MOST_OUTPUTS = 1000
"""Of settings, in one file."""

Converter = Callable[[], Imported]
Specs = list[Tree]


class NotTaken(Exception):
    """An output is of no kind that can be imported. The message says what it is."""


def read(paths: Sequence[Path]) -> dict[str, Imported]:
    """By file, or by output where a file holds several.

    All specs count as one import, as one output may have the hosts that another's labels mean.
    """
    imports: dict[str, Imported] = {}
    of_specs: dict[str, Specs] = {}
    not_taken: dict[str, list[tuple[Output, str]]] = {}
    for path in paths:
        taken, others = _outputs_of(path)
        for output, found in taken.items():
            origin = str(path) if len(taken) == 1 else f"{path}, {output.place}"
            if isinstance(found, list):
                of_specs[origin] = found
            else:
                imports[origin] = _converted(found, origin)
        not_taken[str(path)] = others
    if of_specs:
        origin = ", ".join(of_specs)
        hosts = next((each.site["roles"]["osd"] for each in imports.values() if each.kind == ceph_salt_export.KIND), ())
        try:
            imports[origin] = specs.convert(_without_copies(of_specs), hosts)
        except CephraError as error:
            if not imports or not isinstance(error, specs.NothingPlaced):
                raise CephraError(f"{origin}: {error}") from None
            imports[origin] = Imported(specs.KIND)
            imports[origin].leave("all of it", str(error))
    for origin, others in not_taken.items():
        for each in unused(others):
            account = imports.setdefault(origin, Imported("the rest of it"))
            account.leave(ranges_text(each.stretches), f"it is {each.reason}")
    return imports


def _outputs_of(path: Path) -> tuple[dict[Output, Converter | Specs], list[tuple[Output, str]]]:
    """Return the outputs that can be imported, and the others with what they are. Refuse a file with only others."""
    text = reading.read_text(path)
    outputs = split(text).outputs
    settings = [output for output in outputs if output.kind.command == "import"]
    if len(settings) > MOST_OUTPUTS:
        raise CephraError(f"{path}: holds more than {MOST_OUTPUTS:,} outputs with settings")
    taken: dict[Output, Converter | Specs] = {}
    others: list[tuple[Output, str]] = []
    for output in outputs:
        try:
            taken[output] = _recognised(output, str(path), is_alone=len(settings) == 1)
        except NotTaken as what:
            others.append((output, str(what)))
    if taken:
        return taken, others
    for output, reason in others:
        if output.kind not in (kinds.UNKNOWN, kinds.INI, kinds.OTHER_JSON) and reason != kinds.UNKNOWN.title:
            raise CephraError(f"{path}: is {reason}")
    is_empty = not re.search(r"^[ \t]*[^\s#;]", text, re.MULTILINE)
    raise CephraError(f"{path}: {'holds no settings' if is_empty else 'is of no kind that cephra knows'}. {TAKES}")


def _without_copies(of_specs: dict[str, Specs]) -> Specs:
    """A parallel shell prints the same specs once for each host."""
    distinct = {repr(documents): documents for documents in of_specs.values()}
    return [document for documents in distinct.values() for document in documents]


def _converted(convert: Converter, origin: str) -> Imported:
    try:
        return convert()
    except CephraError as error:
        raise CephraError(f"{origin}: {error}") from None


def _recognised(output: Output, origin: str, is_alone: bool) -> Converter | Specs:
    """Return what converts the output, or its specs."""
    if output.kind is kinds.CEPH_CONF:
        if not is_alone and not any(kinds.INI_HEADING.match(line.text) for line in output.lines):
            raise NotTaken("Ceph's options without a [section], which would tell whom they are for")
        return partial(ceph_conf.convert, output.text_in_place())
    if output.kind is kinds.SYSCTL:
        return partial(sysctl_conf.convert, output.text_in_place())
    if output.kind is kinds.HOST_TABLE:
        return specs.hosts_in_table(output.text)
    if output.kind is kinds.CONFIG_DUMP:
        return partial(config_dump.convert, config_dump.rows_in_table(output.text))
    if output.kind in (kinds.JSON, kinds.YAML):
        return _recognised_documents(_documents(output, origin), origin)
    raise NotTaken(output.kind.explanation)


def _recognised_documents(documents: list[Tree], origin: str) -> Converter | Specs:
    if any(specs.is_spec(each) or specs.is_host(each) or specs.is_drive_groups(each) for each in documents):
        return documents
    rows = config_dump.rows_in_json(documents)
    if rows:
        return partial(config_dump.convert, rows)
    convert = _converter(documents)
    if len(documents) > 1:
        raise CephraError(f"{origin}: holds {len(documents)} documents; import one at a time")
    return partial(convert, documents[0])


def _converter(documents: list[Tree]) -> Callable[[Tree], Imported]:
    keys = {fold(key) for each in documents for key in get_map(each)}
    if "benchmarks" in keys or keys == {"cluster"}:
        return cbt.convert
    if any(map(cbt.in_teuthology, documents)):
        return cbt.convert_teuthology
    if ceph_salt_export.is_export(keys):
        return ceph_salt_export.convert
    if any(map(rook.is_override, documents)):
        return rook.convert
    if "cephra" in keys:
        raise NotTaken(kinds.SITE.title)
    if keys >= {"apiversion", "kind"}:
        kind = shown(get_map(documents[0]).get("kind"))
        raise NotTaken(f"a Kubernetes {kind}; of Rook's files, cephra takes only the ConfigMap rook-config-override")
    raise NotTaken(kinds.UNKNOWN.title)


def _documents(output: Output, origin: str) -> list[Tree]:
    """A list counts as its items."""
    text = output.text_in_place()
    try:
        found = [reading.copy_plain(json.loads(text), origin)]
    except RecursionError:
        raise CephraError(f"{origin}: nested deeper than {reading.MAX_DEPTH} levels") from None
    except ValueError as error:
        try:
            found = reading.parse_documents(text, origin)
        except CephraError:
            if isinstance(error, json.JSONDecodeError) and output.kind is kinds.JSON:
                raise CephraError(f"{origin}: line {error.lineno}: is not JSON: {error.msg.lower()}") from None
            raise
    return [item for each in found for item in (each if isinstance(each, list) else [each])]
