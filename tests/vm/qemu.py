"""A QEMU machine on one of the system disks, which it leaves unchanged, and root's logins there."""

import contextlib
import socket
import subprocess

import disk

from cephra.tools import command

SSH_PORT = 2222
# Hardening, the HPET and the kernel's watchers cost much under emulation.
QUICKER = (
    "mitigations=off init_on_alloc=0 hardened_usercopy=off randomize_kstack_offset=off lsm=capability audit=0 "
    "tsc=reliable clocksource=tsc nowatchdog damon_stat.enabled=0 quiet"
)


class Guest:
    def __init__(self, folder, home, hardware, shares_connection=False):
        """A login costs seconds under emulation. With `shares_connection`, all are part of one that stays open."""
        assert [name for _, name in socket.if_nameindex() if name.startswith("e")] == [], "run this by `make test-vm`"
        self.folder, self.home, self.shares_connection = folder, home, shares_connection
        self.argv = ["qemu-system-x86_64", "-machine", "q35", "-accel", "tcg", "-cpu", "Nehalem", "-m", "8G"]
        self.argv += ["-smp", "2,sockets=2", "-display", "none", "-nodefaults", "-serial", f"file:{home}/console.log"]
        self.argv += ["-kernel", folder / "vmlinuz", "-initrd", folder / "initrd.img"]
        self.argv += ["-append", f"root=LABEL=system rw console=ttyS0 apparmor=0 {QUICKER}"]
        self.argv += ["-netdev", f"user,id=admin,hostfwd=tcp:127.0.0.1:{SSH_PORT}-:22", *port("admin")]
        self.argv += ["-drive", f"file={folder}/system,if=none,id=system,format=raw,snapshot=on"]
        self.argv += ["-device", "nvme,serial=SYSTEM,drive=system,bus=pcie.0", *hardware]

    @contextlib.contextmanager
    def running(self):
        self.process = command.spawn(list(map(str, self.argv)))
        try:
            self.await_boot()
            yield self
        finally:
            command.kill(self.process)

    def login(self, script, stdin=b""):
        """Run a script in a session of its own."""
        options = ["BatchMode=yes", "ConnectTimeout=60", "LogLevel=error", "StrictHostKeyChecking=accept-new"]
        options.append(f"UserKnownHostsFile={self.home}/known_hosts")
        if self.shares_connection:
            options += ["ControlMaster=auto", "ControlPersist=1h", f"ControlPath={self.home}/ssh"]
        ssh = ["ssh", "-F", "none", "-i", self.folder / "key", "-p", str(SSH_PORT), *(f"-o{each}" for each in options)]
        done = subprocess.run(
            [*ssh, "root@127.0.0.1", f"set -e; {script}"], input=stdin, capture_output=True, timeout=3600
        )
        return subprocess.CompletedProcess(script, done.returncode, done.stdout.decode(), done.stderr.decode())

    def run(self, script, stdin=b""):
        done = self.login(script, stdin)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def await_boot(self, after=None):
        def pending():
            assert self.process.poll() is None, "QEMU has ended"
            script = "systemctl is-system-running --wait >&2 || true; cat /proc/sys/kernel/random/boot_id"
            self.boot = self.login(script).stdout
            return self.boot in ("", after) and f"no login; see {self.home}/console.log"

        assert not command.wait_until(pending, 900, interval=5)

    def reboot(self):
        self.run("systemd-run --on-active=2 systemctl reboot")
        self.await_boot(after=self.boot)


def port(name):
    return ["-device", f"virtio-net-pci,netdev={name},mac={disk.MACS[name]},romfile=,bus=pcie.0"]
