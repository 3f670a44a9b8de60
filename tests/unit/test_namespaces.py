"""Making and deleting namespaces, which no drive here can do, against a stand-in for nvme-cli and a controller."""

import json

import pytest

from cephra.errors import CephraError
from cephra.node.disks import geometry, nvme
from cephra.tools.command import CommandError

CAPACITY = 12_802_494_652_416


class Controller:
    """Keeps its namespaces, and refuses what the NVMe specification has a controller refuse."""

    def __init__(self, granularity=None, nn=32):
        self.granularity, self.nn = granularity, nn
        self.sizes, self.attached, self.rescanned = {1: CAPACITY}, {1}, False

    def __call__(self, verb, device, *words):
        options = dict(word.removeprefix("--").partition("=")[::2] for word in words)
        answer = getattr(self, verb.replace("-", "_"))(options)
        return answer if isinstance(answer, str) else json.dumps(answer)

    def id_ctrl(self, options):
        return {"cntlid": 5, "oacs": 0xE, "nn": self.nn, "tnvmcap": CAPACITY, "ctratt": 128 if self.granularity else 0}

    def smart_log(self, options):
        return {"percent_used": "2"}

    def id_ns(self, options):
        return {"flbas": 0, "lbafs": [{"ms": 0, "ds": 9}, {"ms": 8, "ds": 9}, {"ms": 0, "ds": 12}]}

    def id_ns_granularity(self, options):
        entry = dict.fromkeys(("namespace-size-granularity", "namespace-capacity-granularity"), self.granularity)
        return {"namespace-granularity-list": [entry]}

    def list_ns(self, options):
        return {"nsid_list": [{"nsid": n} for n in sorted(self.sizes if "all" in options else self.attached)]}

    def _of(self, options):
        if int(options["namespace-id"]) not in self.sizes or options.get("controllers", "5") != "5":
            raise CommandError("Invalid Field in Command")
        return int(options["namespace-id"])

    def attach_ns(self, options):
        self.attached.add(self._of(options))

    def detach_ns(self, options):
        self.attached.remove(self._of(options))

    def delete_ns(self, options):
        del self.sizes[self._of(options)]

    def create_ns(self, options):
        grain = self.granularity or 2**30
        size = int(options["ncap"]) << self.id_ns({})["lbafs"][int(options["flbas"])]["ds"]
        if -(-size // grain) * grain > CAPACITY - sum(self.sizes.values()):
            raise CommandError("Namespace Insufficient Capacity")
        if len(self.sizes) == self.nn:
            raise CommandError("Namespace Identifier Unavailable")
        number = min(set(range(1, self.nn + 1)) - set(self.sizes))
        self.sizes[number] = size
        return f"create-ns: Success, created nsid:{number}\n"

    def ns_rescan(self, options):
        self.rescanned = True


def as_micron(monkeypatch, controller, block_format=0):
    monkeypatch.setattr(nvme, "_nvme", controller)
    nvme.replace_namespaces("/dev/nvme0", block_format, lambda capacity, grain: geometry.split(capacity, 2, 4, grain))


@pytest.mark.parametrize(("granularity", "block_format"), [(None, 0), (16 * 2**30, 2)])
def test_four_namespaces_fit_the_drives_own_capacity_and_granularity(monkeypatch, granularity, block_format):
    as_micron(monkeypatch, controller := Controller(granularity), block_format)
    data, db, *rest = controller.sizes.values()
    assert (rest, controller.attached, controller.rescanned) == ([data, db], {1, 2, 3, 4}, True)
    assert db / (data + db) == pytest.approx(0.04, abs=0.003)
    assert 2 * (data + db) == pytest.approx(CAPACITY, rel=0.005)


def test_a_namespace_that_cannot_be_seen_is_not_deleted(monkeypatch):
    controller = Controller()
    controller.sizes = {1: 2**40, 2: 2**40}
    with pytest.raises(CephraError, match=r"namespaces \[2\] that are not attached"):
        as_micron(monkeypatch, controller)
    assert list(controller.sizes) == [1, 2]


def test_abilities(monkeypatch):
    monkeypatch.setattr(nvme, "_nvme", Controller())
    assert nvme.abilities("/dev/nvme0") == {"max_namespaces": 32, "wear_percent": 2, "capacity": CAPACITY}
