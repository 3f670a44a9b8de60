"""`ceph-salt export`, and the same tree as pillar."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.formats.importers import options
from cephra.formats.importers.imported import Imported, Keys, shown
from cephra.masking import is_secret
from cephra.ra import ceph_salt, references
from cephra.ra.tree import Tree, get_map

KIND = "ceph-salt's settings"
READ = {
    "minions": ("all", "admin", "cephadm", "latency", "throughput"),
    "container": ("images", "auth", "registries", "registries_enabled"),
    "container:images": ("ceph",),
    "container:auth": ("registry", "username", "password"),
    "ssh": ("public_key", "private_key"),
    "time_server": ("enabled", "server_hosts", "external_time_servers", "subnet"),
}
"""By `ceph_salt.site`, which names what else it finds at the top only."""


def is_export(keys: set[str]) -> bool:
    return "ceph_salt" in keys or bool(keys & {"minions", "bootstrap_minion"})


def convert(document: Tree) -> Imported:
    top, imported = Keys(document, ""), Imported(KIND, guessed=("mon", "mgr", "osd", "client"))
    tree = top.get("ceph_salt", document)
    if tree is not document:
        top.leave_rest(imported, {"it is not ceph-salt's": ".*"})
    if not isinstance(tree, dict):
        raise CephraError("ceph-salt: should be a map of keys")
    imported.site, left_out = ceph_salt.convert_to_site(tree)
    for key, reason in left_out.items():
        imported.leave(_key(key), reason)
    for section, read in READ.items():
        below = references.look_up(tree, section.split(":"))
        for key in (key for key in below if key not in read) if isinstance(below, dict) else ():
            imported.leave(_key(f"{section}:{key}"), "cephra has no such setting")
    if references.look_up(tree, ["time_server", "subnet"]) not in (
        None,
        references.look_up(imported.site, ["networks", "public"]),
    ):
        imported.leave("time_server:subnet", "cephra sets up no time server")
    if tree.get("execution"):
        imported.leave("execution", "it tells of ceph-salt's last run")
    if tree.get("bootstrap_mon_ip") and "bootstrap_mon_ip" not in left_out:
        imported.leave("bootstrap_mon_ip", "cephra takes a host's address from networks.public")
    for who, values in get_map(get_map(imported.site.pop("ceph", None)).get("config")).items():
        for name, value in get_map(values).items():
            options.carry_written(imported, who, name, value, _key(f"bootstrap_ceph_conf:{who}:{name}"))
    words = references.look_up(imported.site, ["cephadm", "bootstrap_arguments"])
    words = words if isinstance(words, list) else []
    for word in list(words):
        name, _, value = str(word).removeprefix("--").partition("=")
        if is_secret(name, value):
            words.remove(word)
            imported.leave(_key(f"bootstrap_arguments:{name}"), "it is a secret")
    for path in references.SECRETS:
        if secret := references.look_up(imported.site, (*path, "pillar")):
            imported.differ(str(secret), "it is a secret; the site refers to it, and Salt's pillar must hold it")
    roles = ", ".join(f"roles.{role}" for role in imported.guessed)
    imported.differ(roles, "ceph-salt has no such roles; check these guesses")
    return imported


def _key(key: str) -> str:
    return ":".join(map(shown, key.split(":")[:3]))
