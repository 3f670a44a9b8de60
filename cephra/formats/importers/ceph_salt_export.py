"""Imports `ceph-salt export`, and the same tree as pillar."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.formats.importers import options
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import ANY_KEY, Section, redact
from cephra.masking import is_secret
from cephra.ra import ceph_salt, references
from cephra.ra.tree import Map, Tree, get_map

KIND = "ceph-salt's settings"
GUESSED_ROLES = ("mon", "mgr", "osd", "client")
KEYS_READ = {
    "minions": ("all", "admin", "cephadm", "latency", "throughput"),
    "container": ("images", "auth", "registries", "registries_enabled"),
    "container:images": ("ceph",),
    "container:auth": ("registry", "username", "password"),
    "ssh": ("public_key", "private_key"),
    "time_server": ("enabled", "server_hosts", "external_time_servers", "subnet"),
}
"""The keys that `cephra.ra.ceph_salt` reads in each section. It reports unknown keys at the top level only."""
MAX_PATH_DEPTH = 3
"""How many levels of a key's path a remark shows."""


def is_export(keys: set[str]) -> bool:
    """Return whether a document with these top-level keys holds ceph-salt's settings."""
    return bool(keys & {"ceph_salt", "minions", "bootstrap_minion"})


def convert(document: Tree) -> Imported:
    """Import ceph-salt's settings, which stand at the top of the document or under `ceph-salt`."""
    top = Section(document, "")
    imported = Imported(KIND, guessed_roles=GUESSED_ROLES)
    tree = top.get("ceph_salt", document)
    if tree is not document:
        top.leave_out_unread(imported, {"it is not ceph-salt's": ANY_KEY})
    if not isinstance(tree, dict):
        raise CephraError("ceph-salt: should be a map of keys")
    imported.site, left_out = ceph_salt.convert_to_site(tree)
    for key, reason in left_out.items():
        imported.leave_out(_redact_path(key), reason)
    _leave_out_unused_keys(tree, imported)
    if tree.get("bootstrap_mon_ip") and "bootstrap_mon_ip" not in left_out:
        imported.leave_out("bootstrap_mon_ip", "cephra takes a host's address from networks.public")
    _screen_ceph_options(imported)
    _remove_secret_bootstrap_arguments(imported)
    _note_secrets_in_pillar(imported)
    roles = ", ".join(f"roles.{role}" for role in GUESSED_ROLES)
    imported.note_difference(roles, "ceph-salt has no such roles; check these guesses")
    return imported


def _leave_out_unused_keys(tree: Map, imported: Imported) -> None:
    for path, keys_read in KEYS_READ.items():
        for key in get_map(references.look_up(tree, path.split(":"))):
            if key not in keys_read:
                imported.leave_out(_redact_path(f"{path}:{key}"), "cephra has no such setting")
    time_subnet = references.look_up(tree, ["time_server", "subnet"])
    public_network = references.look_up(imported.site, ["networks", "public"])
    if time_subnet is not None and time_subnet != public_network:
        imported.leave_out("time_server:subnet", "cephra sets up no time server")
    if tree.get("execution"):
        imported.leave_out("execution", "it tells of ceph-salt's last run")


def _screen_ceph_options(imported: Imported) -> None:
    """Take Ceph's options out of the site, and put back those that pass the checks of any imported option."""
    ceph = get_map(imported.site.pop("ceph", None))
    for who, values in get_map(ceph.get("config")).items():
        for name, value in get_map(values).items():
            where = _redact_path(f"bootstrap_ceph_conf:{who}:{name}")
            options.carry_untyped_option(imported, who, name, value, where)


def _remove_secret_bootstrap_arguments(imported: Imported) -> None:
    arguments = references.look_up(imported.site, ["cephadm", "bootstrap_arguments"])
    if not isinstance(arguments, list):
        return
    for argument in list(arguments):
        name, _, value = str(argument).removeprefix("--").partition("=")
        if is_secret(name, value):
            arguments.remove(argument)
            imported.leave_out(_redact_path(f"bootstrap_arguments:{name}"), "it is a secret")


def _note_secrets_in_pillar(imported: Imported) -> None:
    for path in references.SECRETS:
        pillar_key = references.look_up(imported.site, (*path, "pillar"))
        if pillar_key:
            imported.note_difference(
                str(pillar_key), "it is a secret; the site refers to it, and Salt's pillar must hold it"
            )


def _redact_path(path: str) -> str:
    """Return a pillar path, such as `ssh:public_key`, in a form that a message can show."""
    names = path.split(":")[:MAX_PATH_DEPTH]
    return ":".join(redact(name) for name in names)
