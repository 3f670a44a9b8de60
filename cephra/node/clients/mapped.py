"""The images that cephra has mapped. Whose a device is, is asked of the kernel each time."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from cephra.drivers import krbd, rbd
from cephra.drivers.driver import USER
from cephra.errors import CephraError
from cephra.node.bench.client import ENV
from cephra.node.clients import access
from cephra.node.sysfs import read
from cephra.tools.command import CommandError, run, wait_until

DEVICES = Path("/sys/bus/rbd/devices")
IMAGE = re.compile(rf"cephra-(\d+)({re.escape(rbd.SCRATCH)})?")
BUSY_S = 30
"""udev and a dying fio hold a device for a moment."""


def own() -> dict[str, tuple[str, str]]:
    """By device, the pool and the image of each that has cephra's name, user and cluster."""
    found = {}
    for entry in DEVICES.glob("*"):
        is_ours = re.search(rf"\bname={USER}[, ]", read(entry / "config_info")) and IMAGE.fullmatch(
            read(entry / "name")
        )
        if is_ours and read(entry / "cluster_fsid") == access.fsid():
            found[f"/dev/rbd{entry.name}"] = read(entry / "pool"), read(entry / "name")
    return found


def require(path: str) -> None:
    """That a link of cephra's, or a file under one of its mounts, leads to the image that it is named for."""
    is_file = path.startswith(f"{krbd.MOUNTS}/")
    place = Path(path).parent if is_file else Path(path)
    device = access.mounts().get(str(place), ("", ""))[1] if is_file else str(place.resolve())
    if own().get(device) != (place.parent.name, place.name):
        raise CephraError(f"{path} does not lead to an image that cephra has mapped, so it is not written")


def map_images(pool: str, images: Sequence[str], options: Sequence[str], filesystem: str | None) -> None:
    unmap([int(found[1]) for image in images if (found := IMAGE.fullmatch(image))])
    for image in images:
        try:
            device = run(krbd.mapping(pool, image, options), env=ENV, timeout=600).stdout.strip()
        except CommandError as error:
            raise CephraError(f"{error}. `dmesg` has the kernel's reason") from None
        link = Path(krbd.LINKS, pool, image)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(device)
        require(str(link))
        if filesystem:
            (folder := Path(krbd.MOUNTS, pool, image)).mkdir(parents=True, exist_ok=True)
            run([*krbd.MKFS[filesystem], device], timeout=3600)
            run(["mount", "-t", filesystem, "-o", "noatime", device, str(folder)], timeout=600)


def unmap(clients: Collection[int] | None = None) -> list[str]:
    """The images of these clients, or all. Returns their names."""
    gone = []
    for device, (pool, image) in own().items():
        if clients is None or int(image.removeprefix("cephra-").removesuffix(rbd.SCRATCH)) in clients:
            if str(folder := Path(krbd.MOUNTS, pool, image)) in access.mounts():
                _persist(["umount", str(folder)])
                folder.rmdir()
            _persist(["rbd", f"--id={USER}", "unmap", device])
            Path(krbd.LINKS, pool, image).unlink(missing_ok=True)
            gone.append(f"{pool}/{image}")
    return gone


def _persist(argv: list[str]) -> None:
    def refusal() -> str | None:
        done = run(argv, env=ENV, timeout=600, check=False)
        return f"`{' '.join(argv)}` failed: {done.stderr.strip()}" if done.status else None

    if complaint := wait_until(refusal, BUSY_S):
        raise CephraError(complaint)
