"""The stand-in's answers to `cephra_cluster`."""

from cephra.masking import mask_json
from cephra.node.bench import osd_bench
from conductor.answers import CAPTURED
from conductor.ceph import LAG_S, Refusal


class Answers:
    def cephra_cluster__snapshot(self, fsid):
        ceph = self.ceph
        checks = {
            code: {"severity": check["severity"], "summary": {"message": check["message"], "count": 1}, "muted": False}
            for code, check in ceph.health.items()
        }
        status = min((check["severity"] for check in checks.values()), default="HEALTH_OK")
        hosts = len(ceph.osd_hosts)
        pools = [
            {
                **{"name": name, "size": pool["size"], "min_size": pool["size"] - pool["size"] // 2, "data_chunks": 1},
                **{"failure_domain": "host", "spread": pool["size"], "domains": hosts},
                "fullest_after_loss": ceph.used / ceph.capacity / ceph.heal_share,
            }
            for name, pool in ceph.pools.items()
        ]
        redundancy = {"flags": sorted(ceph.flags), "backfill_full": 0.9, "down": ceph.down, "out": sorted(ceph.out)}
        used = ceph.used / ceph.capacity
        maps = CAPTURED["snapshot"]["maps"]
        return {
            **CAPTURED["snapshot"],
            "health": {"status": status, "checks": checks, "mutes": []},
            "redundancy": {**redundancy, "pools": pools},
            "osds": {**CAPTURED["snapshot"]["osds"], "used": used, "fullest": used},
            "maps": {**maps, "pools": [{**maps["pools"][1], "name": p["name"], "size": p["size"]} for p in pools]},
        }

    def cephra_cluster__osd_lives(self, fsid):
        return dict(self.ceph.lives)

    def cephra_cluster__fingerprint(self, fsid, pools):
        ceph = self.ceph
        if not ceph.has_quorum:
            raise Refusal("Ceph did not answer a request to connect")
        facts = {f"option {key}": value for key, value in ceph.options.items()} | dict.fromkeys(
            ceph.lives, "reweight 1"
        )
        facts["version of the osds"] = ceph.version
        return {"facts": mask_json(facts), "unheard": ceph.down, "last_set": dict(ceph.last_set)}

    def cephra_cluster__usage(self, fsid, osds, pools):
        ceph = self.ceph
        images = [
            {
                "pool": pool,
                "name": name,
                "size": image["size"],
                "raw_bytes": image["written"] * ceph.pools[pool]["size"],
            }
            for (pool, name), image in ceph.images.items()
        ]
        held = {"foreign": ceph.foreign_bytes, **{pool: ceph.raw_bytes(pool) for pool in ceph.pools}}
        space = {"capacity": ceph.capacity, "used": ceph.used, "near_full": 0.85, "heal_share": ceph.heal_share}
        return {**space, "bulk_pools": ceph.bulk_pools, "pools": held, "images": images}

    def cephra_cluster__gateway_pools(self, fsid):
        """The pool behind an s3_endpoint has OSDs of its own."""
        ceph = self.ceph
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
        ceph = self.ceph
        pools = [{"name": name, "stored_bytes": ceph.foreign_bytes // 2, "iops": 0} for name in ceph.clients_pools]
        return {"pools": pools, "health": ceph.health_checks()}

    def cephra_cluster__remove_images(self, fsid, pool, names):
        return [name for name in names if self.ceph.images.pop((pool, name), None)]

    def cephra_cluster__locate_data(self, fsid, pool, image, offsets):
        if (pool, image) not in self.ceph.images:
            raise Refusal(f"error opening image {image}: (2) No such file or directory")
        return {f"rbd_data.384971561903.{offset // 2**22:016x}": [1, 2] for offset in offsets}

    def cephra_cluster__osd_hosts(self, fsid):
        return self.ceph.osd_hosts

    def cephra_cluster__bench_osds(self, fsid, osds):
        def tests(osd):
            seconds = self.ceph.bench_s.get(osd, 0.1)
            return {
                name: {"block_size": test["size"], "bytes": test["count"], "seconds": seconds}
                for name, test in osd_bench.TESTS.items()
            }

        return {
            f"osd.{number}": {"host": host, "devices": "loop0", "device_ids": "", "tests": tests(f"osd.{number}")}
            for host, (number,) in self.ceph.osd_hosts.items()
            if number in osds or not osds
        }

    def cephra_cluster__hold_still(self, fsid):
        return {**self.ceph.hold(), "lag_s": LAG_S}

    def cephra_cluster__release(self, fsid):
        return self.ceph.release()

    def cephra_cluster__flush_stats(self, fsid, osds):
        yield 1

    def cephra_cluster__holds_only_test_data(self, fsid):
        return not (self.ceph.foreign_bytes or self.ceph.in_own_pools)

    def cephra_cluster__drop_caches(self, fsid):
        pass

    def cephra_cluster__stale_osds(self, fsid):
        names = {host: f"osd.{number}" for host, (number,) in self.ceph.osd_hosts.items()}
        return {host: [name] for host, name in names.items() if name in self.ceph.restarts_due}

    def cephra_cluster__restart_osds(self, fsid, names):
        self.ceph.stop(names[self.name])
        self.ceph.start(names[self.name])

    def cephra_cluster__require_safe_to_stop(self, fsid, names, rebuilt_pool=None):
        if not self.ceph.can_spare_osds:
            raise Refusal(f"{', '.join(names)} stays up, as Ceph does not agree to stop it.")

    def cephra_cluster__restart_obstacles(self, fsid, osds_by_host, skipped_pools):
        return list(self.ceph.restart_obstacles)

    def cephra_cluster__objection_to_restart(self, fsid, names):
        if self.ceph.down:
            return f"{', '.join(self.ceph.down)} must be up first"
        if not self.ceph.can_spare_osds:
            return f"{', '.join(names)} stays up, as Ceph does not agree to stop it."
        return None

    def cephra_cluster__stop_osds(self, fsid, names, at_most_s):
        assert names == [f"osd.{self.number}"], f"{self.name} has no {names}"
        self.osd_timer = timer = object()
        self.clock.after(at_most_s, lambda: self.osd_timer is timer and self.ceph.start(names))
        self.ceph.stop(names)

    cephra_cluster__kill_osds = cephra_cluster__stop_osds

    def cephra_cluster__mark_osds(self, fsid, names, out):
        self.ceph.mark(names, out)

    def cephra_cluster__use_mclock_profile(self, fsid, profile=None):
        self.ceph.use_profile(profile)

    def cephra_cluster__start_osds(self, fsid, names):
        self.osd_timer = None
        self.ceph.start(names)
