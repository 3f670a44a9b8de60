"""Makes the virtual machine's system disk, once: the lab's image with a kernel, less what is only for containers."""

import shutil
import subprocess
from pathlib import Path

from cephra.lab import image, layout

FOLDER = image.folder() / "vm"
ADDRESS, MASTER = "10.0.2.15", "10.0.2.2"
FILES = {
    "etc/hostname": "vm\n",
    "etc/hosts": f"127.0.0.1 localhost\n{ADDRESS} vm\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/resolv.conf": "",
    "etc/salt/minion_id": "vm",
    "etc/salt/minion.d/vm.conf": f"master: {MASTER}\n",
    "etc/systemd/network/vm.network": f"[Match]\nType=ether\n[Network]\nAddress={ADDRESS}/24\nLinkLocalAddressing=no\n",
}


def build():
    if not image.is_built():
        image.build(print)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    root = FOLDER / "root"

    def inside(script):
        isolated = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        subprocess.check_call([*isolated, "sh", layout.HERE / "enter-image", root, "sh", "-ec", script])

    subprocess.check_call(["cp", "-a", image.folder() / "root", root])
    subprocess.check_call(["cp", "-a", image.folder() / "containers", root / image.SHARED_STORE])
    shutil.copyfile("/etc/resolv.conf", root / "etc/resolv.conf")
    inside("apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq linux-image-cloud-amd64 irqbalance")
    inside(f"systemctl unmask {' '.join(image.MASKED_UNITS)}; systemctl enable systemd-networkd")
    inside("systemctl disable irqbalance master-relay@14505.socket master-relay@14506.socket")
    for name in ("usr/local/bin/sysctl", "usr/local/sbin/sysctl", "etc/containers/containers.conf"):
        (root / name).unlink()
    for name, text in FILES.items():
        (root / name).unlink(missing_ok=True)
        (root / name).write_text(text)
    for name in ("vmlinuz", "initrd.img"):
        shutil.copyfile(next(root.glob(f"boot/{name}-*")), FOLDER / name)
    subprocess.check_call(["mkfs.ext4", "-q", "-L", "system", "-d", root, FOLDER / "partial", "16G"])
    shutil.rmtree(root)
    Path(FOLDER / "partial").rename(FOLDER / "system")


if __name__ == "__main__" and not (FOLDER / "system").exists():
    build()
