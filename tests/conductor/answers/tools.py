"""The stand-in's answers to the functions of drivers and services: those that make and remove data, and that count."""

from cephra.drivers.rbd_images import describe_filled, name_image


class Answers:
    def cephra_load__detach(self):
        self.cephra_tool__krbd_unmap_images()
        self.cephra_tool__cephfs_unmount()

    def cephra_tool__rbd_make_images(self, pool, clients, creation_options, filled_mark):
        size = int(creation_options[0].removeprefix("--size=").removesuffix("M")) * 2**20
        images = self.ceph.images
        filled = {"size": size, "written": size, "filled": True}
        unfilled = [client for client in clients[self.name] if images.get((pool, name_image(client))) != filled]
        for client in unfilled:
            images[pool, name_image(client)] = {"size": size, "written": 0, "filled": False}
        return unfilled

    def cephra_tool__rbd_mark_images(self, pool, clients, mark):
        for client in clients[self.name]:
            image = self.ceph.images[pool, name_image(client)]
            image["filled"] = mark.startswith(describe_filled(image["size"], (), 0))

    def cephra_tool__rbd_drop_derived(self, pool, clients=None):
        pass

    def cephra_tool__rados_remove_objects(self, pool):
        for run in [run for run in self.ceph.objects if run[0] == pool]:
            del self.ceph.objects[run]

    def cephra_tool__s3_make_buckets(self, pool, count):
        self.ceph.buckets = {"pool": pool, "objects": 0, **self.ceph.buckets}

    def cephra_tool__rgw_shard_buckets(self, fsid, count, shards):
        self.ceph.buckets["shards"] = shards
        return []

    def cephra_tool__s3_empty_buckets(self, hosts):
        pass

    def cephra_tool__s3_remove_buckets(self):
        self.ceph.buckets = {}
        return []

    def cephra_tool__rgw_collect_garbage(self, fsid):
        pass

    def cephra_tool__rgw_counters(self, fsid):
        return {"rgw.cephra.node1.a": dict(self.ceph.gateway)} if self.name == "node1" else {}

    def cephra_tool__krbd_unmap_images(self, clients=None):
        return []

    def cephra_tool__cephfs_unmount(self):
        return False
