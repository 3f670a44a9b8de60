"""Decides a node's tuning: what of the RA's is safe, and what of that its kernel lets it set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cephra.node.inventory.types import Tunable
from cephra.node.pillar import Tuning
from cephra.node.tuning.catalog import FILES
from cephra.plan.cluster import risky_settings
from cephra.plan.deviation import Deviation
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.units import size_text

CEPHADM_TCMALLOC = 128 * 2**20
FIREWALLS = ("firewalld", "ufw", "nftables")
ON_OSD_HOSTS = ("rq_affinity",)


def wanted(settings: Settings, deviations: list[Deviation] | None = None) -> dict[str, str]:
    """The tuning that is safe or opted into, by its key under `os`."""
    system, allowed = settings.os, settings.allow_risky
    left_out = [] if deviations is None else deviations
    simple = system.model_dump(include={*FILES, "interrupts", "mtu", "open_files"}, exclude_none=True)
    keys = {key: str(value) for key, value in simple.items()}

    def consider(key: str, value: str, objection: str | None) -> None:
        if objection:
            left_out.append(Deviation(f"os.{key}", value, "not set", objection))
        else:
            keys[key] = value

    for name, value in system.sysctl.items():
        consider(f"sysctl.{name}", " ".join(value.split()), risky_settings.objection("sysctl", name, value, allowed))
    for argument in system.kernel_arguments:
        name = argument.partition("=")[0]
        risk = f"a kernel argument can weaken a host or keep it from booting; {risky_settings.OPT_IN}"
        consider(f"kernel_arguments.{name}", argument, None if name in allowed else risk)
    if system.firewall is False:
        consider(
            "firewall", "off", None if "firewall" in allowed else f"it would open every port; {risky_settings.OPT_IN}"
        )
    if system.tcmalloc_cache not in (None, CEPHADM_TCMALLOC):
        sizes = size_text(system.tcmalloc_cache or 0), size_text(CEPHADM_TCMALLOC)
        left_out.append(Deviation("os.tcmalloc_cache", *sizes, "cephadm sets this for every daemon"))
    return keys


def _for_host(settings: Settings, is_osd_host: bool) -> dict[str, str]:
    return {key: value for key, value in wanted(settings).items() if is_osd_host or key not in ON_OSD_HOSTS}


def out_of_reach(settings: Settings, survey: Survey) -> Iterator[Deviation]:
    """Tuning that a kernel lacks or keeps read-only, and kernel arguments that wait for a reboot."""
    hosts = defaultdict(list)
    for host in survey.hosts("all"):
        for key, value in _for_host(settings, host in survey.members["osd"]).items():
            knob = survey.inventory[host]["tuning"].get(key)
            if knob is None or knob["value"] == value:
                continue
            if not knob["writable"]:
                why = "no such setting" if knob["value"] is None else "cannot be set"
                hosts[key, value, knob["value"], why].append(host)
            elif key.startswith("kernel_arguments."):
                hosts[key, value, knob["value"], "a reboot is due"].append(host)
    for (key, value, found, why), names in hosts.items():
        yield Deviation(f"os.{key}", value, found or "not set", f"{why} on {', '.join(names)}")


def for_node(
    settings: Settings,
    is_osd_host: bool,
    found: Mapping[str, Tunable],
    links: list[str],
    below: Mapping[str, int] = {},
    ports: Sequence[str] = (),
) -> Tuning:
    """What the states need. `found` is the inventory's view of each key; `links` are the interfaces that Ceph uses.

    `below` has the MTUs of the interfaces that carry those, and `ports` what firewalld is to open, as `zone:ports`.
    """
    keys = {
        key: value
        for key, value in _for_host(settings, is_osd_host).items()
        if key not in found or found[key]["writable"]
    }
    sysctl = {key.removeprefix("sysctl."): value for key, value in keys.items() if key.startswith("sysctl.")}
    files = {pattern: keys[key] for key, pattern in FILES.items() if key in keys}
    # A VLAN's MTU cannot exceed its parent's, which therefore comes first. Other VLANs may need one that is larger.
    wanted_mtu = settings.os.mtu or 0
    mtu = {link: str(max(has, wanted_mtu)) for link, has in below.items()} | dict.fromkeys(links, str(wanted_mtu))
    mtu = mtu if "mtu" in keys else {}
    pinned = links if keys.get("interrupts") == "pinned" else []
    knobs = {
        **{f"sysctl:{name}": value for name, value in sysctl.items()},
        **{f"file:{pattern}": value for pattern, value in files.items()},
        **{f"mtu:{link}": value for link, value in mtu.items()},
        **({"service:irqbalance": "off" if pinned else "on"} if "interrupts" in keys else {}),
        **{f"interrupts:{link}": "pinned" for link in pinned},
        **{f"service:{name}": "off" for name in FIREWALLS if "firewall" in keys},
        **{f"port:{each}": "open" for each in ports if "firewall" not in keys},
        **{f"argument:{value}": "on" for key, value in keys.items() if key.startswith("kernel_arguments.")},
    }
    return {
        "knobs": knobs,
        "sysctl": sysctl,
        "files": files,
        "mtu": mtu,
        "pinned": pinned,
        "at_boot": bool(files or mtu or pinned),
        "open_files": keys.get("open_files"),
    }
