"""Builds the node image once: a Debian root with Ceph's programs, and a Ceph container image made from it."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from cephra.lab import mounts
from cephra.lab.layout import CACHE, HERE
from cephra.tools.command import run

SUITE = "trixie"
PYTHON = "3.13"
CEPH_IMAGE = "localhost/cephra-lab/ceph:18"
SHARED_STORE = "var/lib/shared-containers"
PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "udev", "iproute2", "procps", "ca-certificates", "chrony"),
    *("ceph-common", "ceph-mon", "ceph-mgr", "ceph-mgr-cephadm", "ceph-osd", "ceph-volume", "cephadm"),
    *("podman", "crun", "catatonit", "lvm2", "openssh-server", "fio", "iperf3", "nvme-cli", "fdisk"),
)
# Debian's builds use PyO3, which cannot load in the mgr's sub-interpreters. These releases predate it.
MGR_LIBRARIES = {
    "bcrypt==3.2.2": ("bcrypt", "bcrypt-*"),
    "cryptography==38.0.4": ("cryptography", "cryptography-*"),
    "pyOpenSSL==22.1.0": ("OpenSSL", "pyOpenSSL-*"),
    "asyncssh==2.13.2": ("asyncssh", "asyncssh-*"),
}
NOT_FOR_MINIONS = {"timelib", "apache-libcloud", "cherrypy", "cheroot", "virtualenv", "gitpython"}
# Anything else that Debian enables would idle, or reach for the host's kernel.
ENABLED_UNITS = (
    "device-nodes.service",
    "salt-minion.service",
    "master-relay@14505.socket",
    "master-relay@14506.socket",
)
MASKED_UNITS = (
    *("systemd-binfmt.service", "systemd-modules-load.service", "systemd-sysctl.service"),
    *("systemd-udevd.service", "systemd-udev-trigger.service", "console-getty.service"),
    *("sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount"),
    *("sys-fs-fuse-connections.mount", "proc-sys-fs-binfmt_misc.automount", "dev-hugepages.mount"),
)


@functools.cache
def folder() -> Path:
    """Where this recipe's image is cached. A changed recipe or Salt version makes a new one."""
    digest = hashlib.sha256(importlib.metadata.version("salt").encode())
    for path in sorted(
        [Path(__file__), HERE / "enter-image", *(p for p in (HERE / "rootfs").rglob("*") if p.is_file())]
    ):
        digest.update(path.read_bytes())
    return CACHE / digest.hexdigest()[:12]


def is_built() -> bool:
    return (folder() / "complete").exists()


def build(say: Callable[[str], None]) -> None:
    remove_all()
    root, store = folder() / "root", folder() / "containers"
    folder().mkdir(parents=True)
    say(f"Building the node image, once: Debian {SUITE} with Ceph (about 2 minutes)")
    _bootstrap(root)
    _mend_mgr(root)
    say("Making the Ceph container image")
    _import_ceph_image(root, store)
    say("Adding the Salt minion")
    _install_minion(root)
    _make_node(root)
    (folder() / "complete").touch()


def remove_all() -> None:
    mounts.unmount_below(CACHE)
    if CACHE.exists():
        shutil.rmtree(CACHE)


def _bootstrap(root: Path) -> None:
    dpkg = ["force-unsafe-io", *(f"path-exclude=/usr/share/{part}/*" for part in ("doc", "man", "locale"))]
    options = [f"--dpkgopt={option}" for option in dpkg]
    # Its mounts stay in a namespace that ends with it, however it ends.
    tool = ["unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=apt"]
    run([*tool, *options, f"--include={','.join(PACKAGES)}", SUITE, str(root)], timeout=3600)
    (root / "etc/resolv.conf").write_text("")


def _pip(target: Path, *arguments: str) -> None:
    """Install for the image's Python, using the host's index settings and certificates."""
    for_image = ["--python-version", PYTHON, "--only-binary", ":all:", "--link-mode", "copy"]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    run([*uv, *for_image, "--target", str(target), *arguments], timeout=1800)


def _inside(root: Path, *argv: str) -> None:
    """Run a command in the image, without a network. Its mounts end with it."""
    isolated = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
    run([*isolated, "sh", str(HERE / "enter-image"), str(root), *argv], timeout=900)


def _mend_mgr(root: Path) -> None:
    libraries = root / "usr/lib/python3/dist-packages"
    for patterns in MGR_LIBRARIES.values():
        for path in [path for pattern in patterns for path in libraries.glob(pattern)]:
            shutil.rmtree(path)
    _pip(libraries, "--no-deps", *MGR_LIBRARIES)
    # Without this default, every start of a mgr files crash reports, which raise HEALTH_WARN.
    with (root / "usr/share/ceph/mgr/mgr_module.py").open("a") as module:
        module.write("\nMgrModule.NOTIFY_TYPES = []\n")


def _import_ceph_image(root: Path, store: Path) -> None:
    archive = root / "var/tmp/ceph.tar"
    packing = ["--create", "--file", str(archive), "--exclude=./var/tmp/*", "--directory", str(root), "."]
    run(["tar", *packing], timeout=900)
    changes = (
        "LABEL ceph=True",
        "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "ENV CEPH_VOLUME_ALLOW_LOOP_DEVICES=true",
    )
    podman = ["podman", f"--root=/{SHARED_STORE}", "--storage-driver=overlay", "--events-backend=none"]
    _inside(
        root,
        *[*podman, "--cgroup-manager=cgroupfs", "import", *(f"--change={change}" for change in changes)],
        *["/var/tmp/ceph.tar", CEPH_IMAGE],
    )
    archive.unlink()
    (root / SHARED_STORE).rename(store)


def _install_minion(root: Path) -> None:
    """The master's own Salt, which is pure Python, with its dependencies built for the image."""
    _inside(root, "python3", "-m", "venv", "--without-pip", "/opt/salt")
    libraries = Path(f"opt/salt/lib/python{PYTHON}/site-packages")
    requirements = [
        requirement
        for requirement in importlib.metadata.requires("salt") or []
        if "extra ==" not in requirement and re.split(r"[^\w.-]", requirement)[0].lower() not in NOT_FOR_MINIONS
    ]
    _pip(root / libraries, *requirements)
    salt = importlib.util.find_spec("salt")
    assert salt is not None and salt.origin is not None
    shutil.copytree(Path(salt.origin).parent, root / libraries / "salt", ignore=shutil.ignore_patterns("*.pyc"))
    _inside(root, "python3", "-m", "compileall", "-q", "-j0", f"/{libraries}/salt")


def _make_node(root: Path) -> None:
    shutil.copytree(HERE / "rootfs", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for program in (root / "usr/local/bin").iterdir():
        program.chmod(0o755)
    # cephadm's SSH sessions search the sbin folders first.
    (root / "usr/local/sbin/sysctl").symlink_to("../bin/sysctl")
    # With their aliases, which would make them count as enabled. Enabling them is the states' work.
    _inside(root, "systemctl", "disable", "chrony", "ssh")
    units = root / "etc/systemd/system"
    for wanted in units.glob("*.target.wants"):
        shutil.rmtree(wanted)
    _inside(root, "systemctl", "enable", *ENABLED_UNITS)
    _inside(root, "systemctl", "mask", *MASKED_UNITS)
