"""Holds the stand-in's answers to those of a real deployment: the same keys, with values of the same types."""

import collections
import fnmatch
import gzip
import json

import salt.payload

from cephra.node.bench.load import unpack
from conductor.fleet import EXISTING_SITE, FAILURE, RADOS, RBD, only, started

OF_ANY_DEPLOYMENT = {
    *("state.apply", "cephra_node.hello", "cephra_node.inventory", "cephra_node.versions", "cephra_probe.ceph"),
    *("cephra_cluster.hold_still", "cephra_cluster.release", "cephra_cluster.snapshot", "cephra_tool.rbd_make_images"),
    *("cephra_load.observe", "cephra_load.run", "fio", "host sample", "load sample"),
    *("cephra_cluster.fingerprint", "cephra_cluster.usage", "cephra_cluster.bench_osds", "evidence"),
}
TABLES = (
    *("state.apply", "cephra_cluster.osd_lives", "cephra_cluster.osd_hosts", "cephra_cluster.stale_osds"),
    *("cephra_node.versions", "*/tuning", "*/zones", "*/below", "*/options", "*/health/checks", "*/versions/*"),
    *("*/mclock_capacity_iops", "*/bins", "*/histogram", "host sample/drives", "host sample/nics"),
    *("host sample/ceph/pools", "host sample/ceph/unclean*", "host sample/ceph/other_pools"),
    *("cephra_cluster.fingerprint/facts", "cephra_cluster.fingerprint/last_set", "cephra_cluster.usage/pools"),
    *("host sample/ceph/health", "cephra_cluster.sharing/health", "*/osds/groups/*/metadata"),
    *("*/osd_answers/memory_targets", "*/osd_answers/spilled_bytes", "*/osd_answers/fragmentation"),
    *("cephra_cluster.bench_osds", "cephra_cluster.bench_osds/*/tests", "evidence/osds"),
)
"""The dictionaries whose keys are data."""
TRIMMED = ("fio*", "evidence/osds/*", "saltutil.find_job")
"""Of these, the stand-in gives only the keys that are read."""
FREE = "state.apply/*/changes"


def assert_answers_as(home, scratch):
    """`home` is the working folder of a lab that has been deployed. Returns what could be compared."""
    real = Shape()
    stand_in = Shape()
    for path in (home / ".cephra/master/cache/jobs").glob("*/*/*/return.p"):
        job = salt.payload.loads((path.parents[1] / ".load.p").read_bytes())
        answer = salt.payload.loads(path.read_bytes())
        if not answer.get("retcode"):
            real.add_answer(job["fun"], answer["return"])
    real.add_samples(home)

    workloads = only(writes={**RBD, "mode": "randrw", "read_percent": 70, "read_ahead": "1MiB"}, objects=RADOS)
    workloads["benchmark"]["drop_caches"] = True
    with started(scratch / "built") as built:
        built.succeeds("osds")
        built.succeeds("benchmark", workloads)
        built.succeeds("benchmark", only(outage=FAILURE))
    with started(scratch / "existing", EXISTING_SITE) as existing:
        existing.succeeds("benchmark", only(writes=RBD))
        existing.succeeds("clean")
    for job, answer in built.answers + existing.answers:
        stand_in.add_answer(job.function, json.loads(json.dumps(answer)))
    stand_in.add_samples(built.home)

    differences = list(_differences(stand_in, real))
    assert not differences, "\n".join(differences)
    compared = {path for path in stand_in.types.keys() & real.types.keys() if "/" not in path}
    assert OF_ANY_DEPLOYMENT - compared == set()
    return compared


class Shape:
    """By path, such as `cephra_node.inventory/drives/*/size`: the types seen there, and each set of keys."""

    def __init__(self):
        self.types = collections.defaultdict(set)
        self.keys = collections.defaultdict(set)

    def add(self, path, value):
        if value is None or path == FREE:
            return
        self.types[path].add("number" if type(value) in (int, float) else type(value).__name__)
        if isinstance(value, dict) and not _matches(path, TABLES):
            self.keys[path].add(frozenset(value))
            for key, part in value.items():
                self.add(f"{path}/{key}", part)
        elif isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                self.add(f"{path}/*", part)

    def add_answer(self, function, answer):
        self.add(function, answer)
        if function != "cephra_load.run":
            return
        for report in answer:
            if "--ioengine=rbd" in report["argv"] and not report["status"]:
                text = unpack(report["output"])
                self.add("fio", json.loads(text[text.index("{") :]))

    def add_samples(self, home):
        """The job cache has no events, but the run folder has what they brought."""
        for path in home.glob("runs/*/samples/*.jsonl.gz"):
            for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
                if "progress" not in row and "error" not in (row.get("ceph") or ()):
                    self.add("host sample" if "host" in row else "load sample", row)
        for path in home.glob("runs/*/evidence/*.jsonl.gz"):
            for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
                self.add("evidence", row)


def _differences(stand_in, real):
    for path in sorted(stand_in.types.keys() & real.types.keys()):
        if not stand_in.types[path] <= real.types[path]:
            yield f"{path} is {sorted(stand_in.types[path])} in the stand-in, and {sorted(real.types[path])} in the lab"
        elif stand_in.keys[path]:
            keys = frozenset.union(*stand_in.keys[path])
            invented = keys - frozenset.union(*real.keys[path])
            lacking = frozenset.intersection(*real.keys[path]) - keys
            if invented:
                yield f"{path}: only the stand-in has {sorted(invented)}"
            if lacking and not _matches(path, TRIMMED):
                yield f"{path}: the stand-in lacks {sorted(lacking)}"


def _matches(path, patterns):
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)
