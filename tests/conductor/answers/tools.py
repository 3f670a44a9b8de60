"""The stand-in's answers to the functions that make and remove the load tools' data."""


class Answers:
    def cephra_load__make_images(self, pool, clients, size, data_pool=None):
        images = self.ceph.images
        filled = {"size": size, "written": size, "filled": True}
        unfilled = [n for n in clients[self.name] if images.get((pool, f"cephra-{n}")) != filled]
        images |= {(pool, f"cephra-{n}"): {"size": size, "written": 0, "filled": False} for n in unfilled}
        return unfilled

    def cephra_load__mark_filled(self, pool, clients, size):
        for number in clients[self.name]:
            self.ceph.images[pool, f"cephra-{number}"]["filled"] = True
        return True

    def cephra_load__remove_objects(self, pool):
        for run in [run for run in self.ceph.objects if run[0] == pool]:
            del self.ceph.objects[run]
        return True

    def cephra_load__detach(self):
        return True

    def cephra_s3__make_buckets(self, pool, count):
        self.ceph.buckets = {"pool": pool, "objects": 0, **self.ceph.buckets}
        return True

    def cephra_rgw__shard_buckets(self, fsid, count, shards):
        self.ceph.buckets["shards"] = shards
        return []

    def cephra_s3__empty_buckets(self, hosts):
        return True

    def cephra_s3__remove_buckets(self):
        self.ceph.buckets = {}
        return []

    def cephra_s3__collect_garbage(self, fsid):
        return True

    def cephra_s3__counters(self, fsid):
        return {"rgw.cephra.node1.a": dict(self.ceph.gateway)} if self.name == "node1" else {}
