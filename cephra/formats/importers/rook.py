"""Imports Rook's ConfigMap `rook-config-override`, which holds a ceph.conf."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.formats.importers import ceph_conf
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import ANY_KEY, Section
from cephra.ra.tree import Tree, get_map


def is_override(document: Tree) -> bool:
    """Return whether a document is a ConfigMap with a text under `data.config`."""
    config = get_map(get_map(document).get("data")).get("config")
    return get_map(document).get("kind") == "ConfigMap" and isinstance(config, str)


def convert(document: Tree) -> Imported:
    """Import the ceph.conf in the ConfigMap."""
    data = Section(document, "").get_section("data")
    try:
        imported = ceph_conf.convert(str(data.get("config")))
    except CephraError as error:
        raise CephraError(f"data.config: {error}") from None
    imported.kind = f"{ceph_conf.KIND} in a ConfigMap"
    data.leave_out_unread(imported, {"Rook gives Ceph only `config`": ANY_KEY})
    return imported
