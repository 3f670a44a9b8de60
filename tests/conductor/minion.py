"""A minion with every role. The method `cephra_load__run` answers the Salt function `cephra_load.run`."""

import copy
import inspect
import json
import math
import signal
from pathlib import Path
from types import SimpleNamespace

from cephra.masking import masked_json
from cephra.node import version
from cephra.node.bench import load, osd_bench, tasks
from cephra.signing import name_of, proof, signed
from cephra.tools.results import add_rates
from cephra.workspace import TREE
from conductor.ceph import LAG_S, Refusal

CAPTURED = json.loads(Path(__file__).with_name("captured.json").read_text())
"""Answers of the lab's node1, trimmed."""
CODE = [version.LIBRARY, version.adapters(TREE / "_modules", TREE / "_states", TREE / "_executors")]
TRAVEL_S = 0.02
SIGNALLED = {"fio": 128}
"""The exit status after SIGTERM, of the programs that catch it."""


class Minion:
    def __init__(self, fleet, name, number):
        self.name, self._number, self._fleet = name, number, fleet
        self._ceph, self._clock = fleet.ceph, fleet.clock
        self.is_up = self.sends_samples = True
        self.read_ahead = None
        """In bytes, while a test has set it."""
        self.load = self.observer = None
        """The token of the one that runs."""
        self._jobs, self._spoiled = {}, {}
        self._key, self._renewed = "", 0.0
        self._stopped, self._finish_s = set(), {}
        self._timer = self._ends = None

    def go_silent(self, seconds=math.inf):
        """The salt-minion dies with its jobs, and is started again so much later."""
        self.is_up, self.load, self.observer, self._jobs = False, None, None, {}
        self._clock.after(seconds, lambda: setattr(self, "is_up", True))

    def fail(self, job):
        """The job fails before it has done anything."""
        self._spoiled[job.jid] = "failed"

    def lose(self, job):
        """The job does its work, and its return never arrives."""
        self._spoiled[job.jid] = "lost"

    def take(self, job):
        if self.is_up:
            self._jobs[job.jid] = job
            self._clock.start(self._work(job), TRAVEL_S)

    def _work(self, job):
        steps = self._answer(job)
        while job.jid in self._jobs:
            if (wait_s := next(steps, None)) is None:
                del self._jobs[job.jid]
            else:
                yield wait_s

    def _answer(self, job):
        if job.metadata and name_of(self._key) != job.metadata["cephra_keys"][self.name]:
            self._key = self._fleet.pillar_of(self.name, {"cephra_orch": {"proof": True}})["minion"]["signing_key"]
        try:
            if self._spoiled.get(job.jid) == "failed":
                raise Refusal("Input/output error")
            answer = getattr(
                self,
                job.function.replace("guest.arrive", "existing.apply_test_settings")
                .replace("guest.", "existing.")
                .replace(".makeup", ".fingerprint")
                .replace(".", "__"),
            )(**job.arguments)
            data = {"return": (yield from answer) if inspect.isgenerator(answer) else answer, "retcode": 0}
            self._fleet.answers.append((job, data["return"]))
        except Refusal as refusal:
            data = {"return": f"ERROR: {refusal}", "retcode": 1}
        if self._spoiled.get(job.jid) != "lost":
            data |= {"fun": job.function, "success": not data["retcode"]}
            if job.metadata:
                data["metadata"] = {"cephra_proof": proof(self._key, job.jid)}
            self._fleet.send(self.name, f"salt/job/{job.jid}/ret/{self.name}", data)

    def _fire(self, tag, token, data):
        self._fleet.send(self.name, f"{tag}/{token}", {"data": self._signed(token, data)})

    def _signed(self, token, data):
        return signed(self._key, token, data)

    def saltutil__find_job(self, jid):
        return {"jid": jid, "fun": self._jobs[jid].function} if jid in self._jobs else {}

    def saltutil__refresh_pillar(self):
        return True

    def saltutil__sync_modules(self, saltenv, refresh):
        return []

    saltutil__sync_executors = saltutil__sync_states = saltutil__sync_utils = saltutil__sync_modules

    def state__apply(self, mods, test, queue, pillar):
        """Only the cluster's options and pools follow the pillar. All else is as planned already."""
        wanted, ceph = {}, self._ceph
        mods = "cephra.ceph" if mods == "cephra.planned" and self._number == 0 else mods
        if mods in ("cephra.ceph", "cephra.ceph.cluster", "cephra.ceph.options", "cephra.ceph.storage"):
            admin = self._fleet.pillar_of(self.name, pillar)["minion"]["admin"]
            if "config" in admin and mods != "cephra.ceph.storage":
                wanted["options"] = _flat(admin["config"])
            if mods in ("cephra.ceph", "cephra.ceph.storage"):
                wanted["pools"] = admin["pools"]
        while mods in ("cephra.ceph.ready", "cephra.ceph.storage") and not ceph.is_clean and not test:
            yield 1
        changes = {part: copy.deepcopy(value) for part, value in wanted.items() if getattr(ceph, part) != value}
        changed = changes.get("options", ceph.options).items() ^ ceph.options.items()
        if not test:
            if any(key.startswith("osd osd_op_") for key, _ in changed):
                ceph.restarts_due = set(ceph.lives)
            vars(ceph).update(changes)
        state = {"name": mods, "result": None if test and changes else True, "comment": ", ".join(changes)}
        state |= {"changes": changes, "__id__": mods, "__sls__": mods, "__run_num__": 0}
        if changes.keys() == {"options"}:
            state |= {"changes": {key: {"new": value} for key, value in changed}, "__id__": "cephra options"}
        return {f"cephra_|-{mods}_|-{mods}_|-present": {**state, "start_time": "12:00:00.000000", "duration": 1.0}}

    def cephra_node__hello(self):
        return {"time": self._clock.now, "code": CODE}

    def cephra_node__inventory(self, selectors, tuning, fsid):
        text = json.dumps(CAPTURED["inventory"]).replace("node1", self.name).replace("FSID", self._ceph.fsid)
        facts = json.loads(text.replace("192.0.2.11", f"192.0.2.{11 + self._number}"))
        facts["drives"][0]["volumes"][0]["osd"] = self._number
        facts["tuning"] = {key: {"value": value, "writable": True} for key, value in tuning.items()}
        return facts if selectors.get(self.name) else {**facts, "drives": []}

    def cephra_node__versions(self):
        return CAPTURED["versions"]

    def cephra_node__withdraw(self, order):
        return True

    def cephra_node__drop_caches(self):
        return True

    def cephra_node__read_ahead(self, drive_ids, size=None):
        self.read_ahead = size
        return True

    def cephra_probe__ceph(self, fsid, image, client, options):
        return {"source": "cluster", "version": "20.2.4", "key_type": 2, "unknown": []}

    def cephra_probe__ports(self, targets, groups):
        return ["listens" if self.name in groups[group] else None for _, _, group in targets]

    def cephra_probe__clock(self, wait_s):
        return True

    def cephra_cluster__snapshot(self, fsid):
        return CAPTURED["snapshot"]

    def cephra_cluster__osd_lives(self, fsid):
        return dict(self._ceph.lives)

    def cephra_cluster__fingerprint(self, fsid, pools):
        ceph = self._ceph
        if not ceph.has_quorum:
            raise Refusal("Ceph did not answer a request to connect")
        facts = {f"option {key}": value for key, value in ceph.options.items()} | dict.fromkeys(
            ceph.lives, "reweight 1"
        )
        facts["version of the osds"] = ceph.version
        return {"facts": masked_json(facts), "unheard": ceph.down, "last_set": dict(ceph.last_set)}

    def cephra_cluster__usage(self, fsid, osds, pools):
        ceph = self._ceph
        images = [
            {"pool": pool, "name": name, "size": each["size"], "raw_bytes": each["written"] * ceph.pools[pool]["size"]}
            for (pool, name), each in ceph.images.items()
        ]
        held = {"foreign": ceph.foreign_bytes, **{pool: ceph.raw_bytes(pool) for pool in ceph.pools}}
        space = {"capacity": ceph.capacity, "used": ceph.used, "near_full": 0.85, "heal_share": ceph.heal_share}
        return {**space, "bulk_pools": ceph.bulk_pools, "pools": held, "images": images}

    def cephra_cluster__gateway_pools(self, fsid):
        """It has OSDs of its own."""
        ceph = self._ceph
        if ceph.endpoint_bytes is None:
            return []
        space = {
            "capacity": ceph.capacity,
            "used": ceph.endpoint_bytes,
            "near_full": 0.85,
            "heal_share": ceph.heal_share,
        }
        return [{"name": "default.rgw.buckets.data", "overhead": 3, **space}]

    def cephra_cluster__sharing(self, fsid):
        ceph = self._ceph
        pools = [{"name": name, "stored_bytes": ceph.foreign_bytes // 2, "iops": 0} for name in ceph.clients_pools]
        return {"pools": pools, "health": ceph.health_checks()}

    def cephra_cluster__remove_images(self, fsid, pool, names):
        return [name for name in names if self._ceph.images.pop((pool, name), None)]

    def cephra_cluster__osd_hosts(self, fsid):
        return self._ceph.osd_hosts

    def cephra_cluster__bench_osds(self, fsid, osds):
        def tests(osd):
            seconds = self._ceph.bench_s.get(osd, 0.1)
            return {
                name: {"block_size": test["size"], "bytes": test["count"], "seconds": seconds}
                for name, test in osd_bench.TESTS.items()
            }

        return {
            f"osd.{number}": {"host": host, "devices": "loop0", "device_ids": "", "tests": tests(f"osd.{number}")}
            for host, (number,) in self._ceph.osd_hosts.items()
            if number in osds or not osds
        }

    def network__subnets(self):
        return ["192.0.2.0/24"]

    def cephra_cluster__hold_still(self, fsid):
        return {**self._ceph.hold(), "lag_s": LAG_S}

    def cephra_cluster__release(self, fsid):
        return self._ceph.release()

    def cephra_cluster__flush_stats(self, fsid, osds):
        yield 1
        return True

    def cephra_cluster__holds_only_test_data(self, fsid):
        return not (self._ceph.foreign_bytes or self._ceph.in_own_pools)

    def cephra_cluster__drop_caches(self, fsid):
        return True

    def cephra_cluster__stale_osds(self, fsid):
        names = {host: f"osd.{number}" for host, (number,) in self._ceph.osd_hosts.items()}
        return {host: [name] for host, name in names.items() if name in self._ceph.restarts_due}

    def cephra_cluster__restart_osds(self, fsid, names):
        self._ceph.stop(names[self.name])
        self._ceph.start(names[self.name])
        return True

    def cephra_cluster__require_safe_to_stop(self, fsid, names, rebuilt_pool=None):
        if not self._ceph.can_spare_osds:
            raise Refusal(f"{', '.join(names)} stays up, as Ceph does not agree to stop it.")
        return True

    def cephra_cluster__stop_osds(self, fsid, names, at_most_s):
        assert names == [f"osd.{self._number}"], f"{self.name} has no {names}"
        self._timer = timer = object()
        self._clock.after(at_most_s, lambda: self._timer is timer and self._ceph.start(names))
        self._ceph.stop(names)
        return True

    cephra_cluster__kill_osds = cephra_cluster__stop_osds

    def cephra_cluster__mark_osds(self, fsid, names, out):
        self._ceph.mark(names, out)
        return True

    def cephra_cluster__use_mclock_profile(self, fsid, profile=None):
        self._ceph.use_profile(profile)
        return True

    def cephra_cluster__start_osds(self, fsid, names):
        self._timer = None
        self._ceph.start(names)
        return True

    def cephra_existing__fsid(self):
        return self._ceph.fsid

    def cephra_existing__discover(self, fsid, options, client, rule):
        ceph, found = self._ceph, self._fleet.discovered
        own = [{**found["pools"][1], "name": name} for name in ceph.pools]
        pools = {"pools": [found["pools"][0], *own], "has_key": bool(own)}
        return {**found, **pools, "down": ceph.down, "options": self._in_effect(options)}

    def cephra_existing__apply_test_settings(self, fsid, flags, config, osds, client):
        if flags:
            self._ceph.hold()
        self._ceph.borrow(_flat(config))
        return {"lag_s": LAG_S, "options": self._in_effect(config)}

    def _in_effect(self, options):
        keys = [f"{who} {name}" for who, names in options.items() for name in names]
        return {key: {"values": [self._ceph.options.get(key, "0")], "live": True} for key in keys}

    def cephra_existing__require_restart(self, fsid):
        self._ceph.restarts_due = set(self._ceph.lives)
        return True

    def cephra_existing__foreign_data(self, fsid, whole_cluster, only_seen=False):
        return list(self._ceph.in_own_pools) + (["pool foreign"] if whole_cluster and self._ceph.foreign_bytes else [])

    def cephra_existing__delete_test_data(self, fsid, client, test, all_or_nothing):
        own = [f"key {client}", *(f"pool {name}" for name in self._ceph.pools)] if self._ceph.pools else []
        if self._ceph.in_own_pools:
            return {"removed": [], "kept": own, "obstacles": list(self._ceph.in_own_pools)}
        for part in () if test else (self._ceph.pools, self._ceph.images, self._ceph.objects):
            part.clear()
        return {"removed": own, "kept": [], "obstacles": []}

    def cephra_load__make_images(self, pool, clients, size, data_pool=None):
        images = self._ceph.images
        filled = {"size": size, "written": size, "filled": True}
        unfilled = [n for n in clients[self.name] if images.get((pool, f"cephra-{n}")) != filled]
        images |= {(pool, f"cephra-{n}"): {"size": size, "written": 0, "filled": False} for n in unfilled}
        return unfilled

    def cephra_load__mark_filled(self, pool, clients, size):
        for number in clients[self.name]:
            self._ceph.images[pool, f"cephra-{number}"]["filled"] = True
        return True

    def cephra_load__remove_objects(self, pool):
        for run in [run for run in self._ceph.objects if run[0] == pool]:
            del self._ceph.objects[run]
        return True

    def cephra_load__detach(self):
        return True

    def cephra_s3__make_buckets(self, pool, count):
        self._ceph.buckets = {"pool": pool, "objects": 0, **self._ceph.buckets}
        return True

    def cephra_rgw__shard_buckets(self, fsid, count, shards):
        self._ceph.buckets["shards"] = shards
        return []

    def cephra_s3__empty_buckets(self, hosts):
        return True

    def cephra_s3__remove_buckets(self):
        self._ceph.buckets = {}
        return []

    def cephra_s3__collect_garbage(self, fsid):
        return True

    def cephra_s3__counters(self, fsid):
        return {"rgw.cephra.node1.a": dict(self._ceph.gateway)} if self.name == "node1" else {}

    def cephra_load__renew(self, resend=None):
        self._renewed = self._clock.now
        return True

    def cephra_load__announce(self, ends, clock_offsets, batch_s):
        self._ends, self._renewed = ends, self._clock.now
        return True

    def _evidence(self, is_admin):
        """The lab's, with the rates and latencies of the stand-in cluster."""
        if not self._ends or self._clock.now < self._ends[2]:
            return {}
        (name, first, last), self._ends = self._ends, None
        osds = {
            f"osd.{number}": {**CAPTURED["osd"], "host": host, **self._ceph.counters.get(f"osd.{number}", {})}
            for host, (number,) in self._ceph.osd_hosts.items()
        }
        return {"evidence": [{"osds": osds, "load": name, "seconds": last - first}]} if is_admin else {}

    def cephra_load__halt(self):
        self.load = self.observer = None
        return True

    def cephra_load__stop(self, token):
        self._stopped.add(token)
        return True

    def cephra_load__finish(self, token, after_s):
        self._finish_s[token] = after_s
        return True

    def _has_expired(self, since, lease_s):
        return self._clock.now - max(since, self._renewed) > lease_s

    def cephra_load__observe(self, watched, token, lease_s):
        self.observer = this = object()
        own, since = watched[self.name], self._clock.now
        sample = {**CAPTURED["sample"], "drives": dict.fromkeys(own["drives"], CAPTURED["drive"])}
        sample["nics"] = dict.fromkeys(own["interfaces"], CAPTURED["nic"])
        while not self._has_expired(since, lease_s):
            yield 1.001 - self._clock.now % 1
            if self.observer is not this:
                return "stopped by the master"
            cluster = {"ceph": self._ceph.sample(own["pools"])} if own["pools"] else {}
            samples = [{**sample, "time": int(self._clock.now), **cluster, **self._evidence(own["pools"])}]
            if self.sends_samples:
                self._fire("cephra/use", token, {"samples": samples, "sent": self._clock.now})
        self.observer = None
        return "ended, as the master fell silent"

    def cephra_load__run(self, requests, start_at, seconds, token, lease_s, clock_offsets, ends=None, batch_s=1):
        # Their preparation would look at this machine's drives and firewall.
        assert not any(request["kind"].startswith(("drive", "iperf")) for request in requests[self.name])
        self.load, ready = token, self._clock.now
        if ends:
            self.cephra_load__announce(ends, clock_offsets, batch_s)
        running = [self._spawn(tasks.prepare(request)) for request in requests[self.name]]
        reason = load.LATE if ready > start_at else None
        yield max(start_at - ready, 0)
        started, second = self._clock.now, 0
        while not (reason := reason or self._why_end(token, ready, lease_s, second > seconds)):
            for each in running:
                self._step(each)
            live = [each for each in running if each.status is None]
            if not live or second >= self._finish_s.get(token, math.inf):
                break
            if any(each.status for each in running):
                reason = "stopped, as another tool on this host failed"
                break
            if second:
                times = {"second": second, "measured_s": min(each.task.reader.measured_s for each in live)}
                self._fire("cephra/sample", token, {**add_rates([each.task.reader.rates for each in live]), **times})
            second += 1
            yield 1
        self.load = None if self.load == token else self.load
        return [self._signed(token, self._report(each, reason, ready, started)) for each in running]

    def _why_end(self, token, since, lease_s, overdue):
        if token in self._stopped or self.load != token:
            return "stopped by the master"
        if self._has_expired(since, lease_s):
            return "ended, as the master fell silent"
        return "hung, and was killed at its deadline" if overdue else None

    def _spawn(self, task):
        program = self._fleet.programs[task.argv[0]](task.argv, self._ceph)
        return SimpleNamespace(task=task, program=program, status=None, messages="", ended=None)

    def _step(self, process):
        if process.status is None:
            try:
                process.task.reader.feed(next(process.program))
            except StopIteration as end:
                process.task.reader.feed(end.value or "")
                process.status, process.ended = 0, self._clock.now
            except Refusal as refusal:
                process.status, process.ended, process.messages = 1, self._clock.now, str(refusal)

    def _report(self, process, reason, ready, started):
        task, signalled = process.task, process.status is None
        return {
            "name": task.name,
            "argv": task.argv,
            "status": SIGNALLED.get(task.argv[0], -signal.SIGTERM) if signalled else process.status,
            "cut_short": reason if signalled else None,
            "finished": signalled and not reason,
            "late": reason == load.LATE,
            "ready": ready,
            "started": started,
            "ended": process.ended or self._clock.now,
            "stalled_s": 0.0,
            "output": load.pack(task.reader.output()),
            "messages": process.messages,
        }


def _flat(config):
    return {f"{who} {name}": value for who, options in config.items() for name, value in options.items()}
