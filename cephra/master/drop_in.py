"""A file for `master.d` that adds cephra to a master which has formulas, pillar and reactors of its own.

Salt merges the files in `master.d` with each other, but lets each of their keys replace that of the main file. So the
drop-in repeats what it would otherwise hide. It leaves `pillar_roots` alone: the external pillar renders the site.
"""

from __future__ import annotations

import copy
import os
import pwd
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import salt.config
import salt.utils.dictupdate
import yaml

from cephra import files
from cephra.errors import CephraError
from cephra.master import config as master
from cephra.master import rendering
from cephra.ra.tree import Map
from cephra.workspace import TREE, Workspace

NAME = "zz-cephra.conf"
"""Salt reads the files by name, and cephra's external pillar must be the last."""
SALTENV = "cephra"
HEADER = """\
# Written by `cephra init {root}`, and written anew by it: do not edit.
# A key here hides the same key of {main}, so it repeats that file's entries. Run the command again when they change.
"""
SHAPES = {
    "file_roots": dict,
    **dict.fromkeys(("fileserver_backend", "module_dirs", "pillar_dirs", "ext_pillar", "reactor"), list),
}


@dataclass(frozen=True)
class Host:
    """The master that cephra joins, as it is configured without the drop-in."""

    main: Path
    own: Map
    """The main file."""
    beside: Map
    """The other files in `master.d`, merged."""
    included: Map
    """What the main file's `include` names. It replaces all else."""
    file: Path

    @classmethod
    def read(cls, folder: Path) -> Host:
        main = folder / "master"
        if not main.is_file():
            raise CephraError(f"{folder} has no file `master`. Give the master's configuration folder, like /etc/salt")
        own = _read(main)
        pattern = folder / str(own.get("default_include", "master.d/*.conf"))
        if not (file := pattern.with_name(NAME)).match(pattern.name) or "*" in str(pattern.parent):
            raise CephraError(f"{main}: default_include: Salt would not read a file named {NAME}")
        beside: Map = {}
        for path in sorted(set(pattern.parent.glob(pattern.name)) - {file}):
            if not path.name.startswith("."):
                options = _read(path)
                salt.utils.dictupdate.update(beside, {**options, **_included(options, path)}, True, True)
        return cls(main, own, beside, _included(own, main), file)

    def option(self, key: str) -> Any:
        layers = self.included, self.beside, self.own, salt.config.DEFAULT_MASTER_OPTS
        return copy.deepcopy(next((layer[key] for layer in layers if layer.get(key) is not None), None))

    @property
    def user(self) -> pwd.struct_passwd:
        try:
            return pwd.getpwnam(name := str(self.option("user")))
        except KeyError:
            raise CephraError(f"{self.main}: user: this machine has no user {name!r}") from None

    @property
    def serves_roots(self) -> bool:
        return "roots" in self.option("fileserver_backend")

    def why_apart(self) -> str | None:
        """Why `orch.*` has to stay in cephra's own environment, if it has to."""
        if others := [name for name in self.option("fileserver_backend") if name != "roots"]:
            return f"{others[0]} may serve an `orch` folder too"
        roots = [root for roots in self.option("file_roots").values() for root in roots or ()]
        patterns = [Path(str(root).replace("__env__", "*"), "orch").absolute() for root in roots]
        found = [path for pattern in patterns for path in Path("/").glob(str(pattern.relative_to("/")))]
        return f"{found[0]} is another formula's" if found else None


def _read(path: Path) -> dict[str, Any]:
    """Salt's own reader would log the faulty line, which may hold a password."""
    try:
        options = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise CephraError(f"{path}: is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(options, dict):
        raise CephraError(f"{path}: is not a map of options")
    return options


def _included(options: Map, path: Path) -> Map:
    return dict(salt.config.include_config(options.get("include"), str(path), verbose=False))


def options(host: Host, workspace: Workspace) -> dict[str, object]:
    rendering.require_uncached({"pillar_cache": host.option("pillar_cache")})
    for key, shape in SHAPES.items():
        if not isinstance(host.option(key) or shape(), shape):
            wanted = "a map" if shape is dict else "a list"
            raise CephraError(f"{host.main}: {key}: cephra can add to it only if it is {wanted}")
    needed = master.cephra_options(workspace.site, workspace.runs, workspace.state)
    added = {key: needed[key] for key in SHAPES if key in needed} | {"file_roots": _file_roots(host, workspace)}
    if not host.serves_roots:
        added["fileserver_backend"] = ["roots"]
    if hidden := [key for key in added if key in host.included]:
        raise CephraError(
            f"{host.main}: a file under `include` sets {', '.join(hidden)}, which would hide cephra's entries. "
            f"Move that to a file in {host.file.parent}, where Salt merges"
        )
    for key, entries in added.items():
        # Files that were not served until now must not begin to be.
        if key not in host.beside and (key != "file_roots" or host.serves_roots) and (theirs := host.option(key)):
            added[key] = salt.utils.dictupdate.update({key: theirs}, {key: entries}, True, True)[key]
    return {
        **added,
        "max_event_size": max(needed["max_event_size"], int(host.option("max_event_size"))),
        "cephra.site": str(workspace.site),
        "cephra.runs": str(workspace.runs),
        "cephra.state": str(workspace.state),
        "cephra.saltenv": SALTENV,
    }


def _file_roots(host: Host, workspace: Workspace) -> dict[str, list[str]]:
    """In every environment, since a highstate removes the modules that its own environments do not have."""
    if not host.serves_roots and "file_roots" in host.beside:
        raise CephraError(
            f"{host.main}: fileserver_backend: cephra needs `roots`, and that would serve your file_roots too. "
            "Add it, or remove those"
        )
    shared = workspace.without_orch if host.why_apart() else TREE / "salt"
    linked = shared == workspace.without_orch or (TREE / "salt/orch").is_symlink()
    if linked and (host.option("fileserver_ignoresymlinks") or not host.option("fileserver_followsymlinks")):
        raise CephraError(f"{host.main}: cephra needs fileserver_followsymlinks, and not fileserver_ignoresymlinks")
    names = list(host.option("file_roots")) if host.serves_roots else []
    return {**{name: [str(shared)] for name in names or ["base"]}, SALTENV: [str(TREE / "salt")]}


def saltfile(folder: Path) -> str:
    # The summary gives each failure once. The master's log levels stay as they are.
    run = {"config_dir": str(folder), "output": "cephra", "log_level": "critical"}
    return yaml.safe_dump({"salt-run": run, **{name: {"config_dir": str(folder)} for name in ("salt", "salt-key")}})


def joined(workspace: Workspace) -> Path | None:
    """The configuration folder of the master that has this workspace's drop-in."""
    if not workspace.drop_in_record.exists():
        return None
    record = files.read_json(workspace.drop_in_record)
    return Path(record["folder"]) if Path(record["file"]).exists() else None


def require_free(host: Host, workspace: Workspace) -> None:
    """A master has one working folder. One that has been moved may take its drop-in along."""
    if not host.file.exists():
        return
    if not (site := _read(host.file).get("cephra.site")):
        raise CephraError(f"{host.file} is not cephra's. Give it another name")
    if Path(site) != workspace.site and Path(site).exists():
        raise CephraError(f"{host.file} is for {Path(site).parent}. Work there, or remove that file first")


def require_unserved(host: Host, workspace: Workspace) -> None:
    for roots in host.option("file_roots").values():
        for root in roots or ():
            if workspace.root.is_relative_to(Path(str(root).partition("__env__")[0]).resolve()):
                raise CephraError(
                    f"Minions can fetch all that is in {root}, and would get the site. Choose another folder"
                )


def write(host: Host, workspace: Workspace, wanted: Mapping[str, object]) -> None:
    workspace.without_orch.mkdir(parents=True, exist_ok=True)
    for link in workspace.without_orch.iterdir():
        if link.is_symlink():
            link.unlink()
    for path in (TREE / "salt").iterdir():
        if path.name != "orch":
            (workspace.without_orch / path.name).symlink_to(path)
    files.write_json(workspace.drop_in_record, {"folder": str(host.main.parent), "file": str(host.file)})
    # It may repeat a password, so it is as private as the main file.
    like = host.main.stat()
    text = HEADER.format(root=workspace.root, main=host.main) + yaml.safe_dump(dict(wanted), sort_keys=False)
    if not host.file.parent.exists():
        host.file.parent.mkdir()
        host.file.parent.chmod(0o755)
    files.write_text(host.file, text, like.st_mode & 0o666)
    if os.geteuid() == 0:
        os.chown(host.file, like.st_uid, like.st_gid)


def complaints(opts: Mapping[str, Any]) -> list[str]:
    """What has changed on the master since the drop-in was written."""
    if "cephra.site" not in opts:
        return []
    workspace = Workspace(Path(opts["cephra.site"]).parent)
    try:
        host = Host.read(Path(opts["conf_file"]).parent)
        wanted, written = options(host, workspace), _read(host.file)
    except (CephraError, OSError) as error:
        return [str(error)]
    if changed := [key for key in {**wanted, **written} if wanted.get(key) != written.get(key)]:
        again = f"Run `cephra init {workspace.root}`, and restart the master"
        return [f"{host.file} is out of date in {', '.join(changed)}, and hides the change. {again}"]
    return []
