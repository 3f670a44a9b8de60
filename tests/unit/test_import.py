"""`cephra import`: what it prints, what it tells, and what it refuses."""

import itertools
import json
import re

import jinja2
import pytest
import salt.utils.yaml
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, command, refused, succeeds

from cephra.errors import CephraError
from cephra.formats.importers import cbt_sweeps, ceph_conf, kinds, pillar_text, site
from cephra.formats.importers.imported import Imported
from cephra.plan.build import build
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve
from cephra.units import parse_size
from cephra.workspace import TREE

SAMPLES = FIXTURES / "import"
CORPUS = TREE.parent / "shared/corpus"
HOSTS = {"head": "a", "clients": ["c1", "c2"], "iterations": 1}


class Outcome:
    def __init__(self, paths):
        imports = kinds.read(paths)
        made = site.join_imports(imports)
        self.text, self.to_add = made.text, made.to_add
        self.site = reading.parse(made.text, "out")["cephra"]
        self.plan = build(resolve(Layer("out", self.site)))
        self.left, self.differs = (
            {key: why for each in imports.values() for why, keys in getattr(each, part).items() for key in keys}
            for part in ("left_out", "differences")
        )
        self.said = repr((made, self.left, self.differs))

    def points(self, *keys):
        return sorted(tuple(getattr(point, key) for key in keys) for point in self.plan.points)


@pytest.fixture
def imported(tmp_path):
    def run(*contents):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes((content if isinstance(content, str) else yaml.dump(content, sort_keys=False)).encode())
        return Outcome(paths)

    return run


def job(cluster=None, **benchmarks):
    return {"cluster": HOSTS | (cluster or {}), "benchmarks": benchmarks}


def osd(devices, placement=None, **more):
    return {
        "service_type": "osd",
        "placement": placement or {"hosts": ["a", "b", "c"]},
        "data_devices": devices,
        **more,
    }


def test_a_job_becomes_a_site_that_plans_its_points(tmp_path):
    finished = command("cephra", "import", SAMPLES / "cbt-lab.yaml")
    (tmp_path / "site.sls").write_text(succeeds(finished))
    assert "8 points, for an existing cluster" in finished.stderr
    assert re.search(r"Salt takes the place of SSH:\n.*cluster.user", finished.stderr)
    plan = json.loads(succeeds(command("cephra", "plan", "--site", tmp_path / "site.sls", "--json")))
    keys = ("tool", "mode", "read_percent", "block_size", "clients", "queue_depth", "ramp_s", "runtime_s")
    mixes = (("randread", None), ("randrw", 70), ("randwrite", None))
    assert [tuple(point[key] for key in keys) for point in plan["points"]] == [
        *(("rbd", *mix, 4096, 3, depth, 1, 4) for mix in mixes for depth in (1, 8)),
        *(("rados", mode, None, 2**20, 3, 4, 0, 4) for mode in ("write", "randread")),
    ]
    assert (plan["data"]["image_size"], plan["data"]["objects_size"]) == (128 * 2**20, 192 * 2**20)
    written = yaml.safe_load(finished.stdout)["cephra"]
    assert written["roles"] == {"admin": ["node1"], "client": ["node1", "node2", "node3"]}
    assert not written.keys() & {"networks", "drives"}


def test_a_refusal_prints_no_site():
    finished = command("cephra", "import", SAMPLES / "ceph.conf", SAMPLES / "none")
    refused(finished, "none: No such file")
    assert finished.stdout == ""


def test_cbts_defaults(imported):
    found = imported(job(librbdfio={}, radosbench={}))
    assert found.points("tool", "mode", "block_size", "clients", "queue_depth", "ramp_s") == [
        (tool, mode, 2**22, 2, 16, 0) for tool, mode in (("rados", "read"), ("rados", "write"), ("rbd", "write"))
    ]
    assert {point.runtime_s for point in found.plan.points if point.tool == "rados"} == {300}
    assert (found.plan.data.image_size, found.plan.pools["cephra"].pg_num) == (64 * 2**30, 1024)
    assert not found.plan.settings.benchmark.drop_caches


def test_every_fio_job_is_a_client(imported):
    found = imported(job(librbdfio={"volumes_per_client": [1, 3], "numjobs": 2, "procs_per_volume": 5, "iodepth": 4}))
    assert found.points("clients", "queue_depth") == [(20, 4), (60, 4)]


def test_total_iodepth_is_kept_for_each_host(imported):
    found = imported(job(librbdfio={"volumes_per_client": 4, "iodepth": 99, "total_iodepth": [2, 8, 10, 32]}))
    assert found.points("clients", "queue_depth") == [(4, 1), (4, 5), (8, 2), (8, 8)]
    assert [key for key in found.differs if "total_iodepth" in key] == ["benchmarks.librbdfio.total_iodepth 10"]


def test_workloads_replace_the_benchmarks_lists_and_inherit_the_rest(imported):
    workloads = {"My reads": {"mode": "randread", "iodepth": [2, 4], "time": 7}, "w": {"op_size": "64k", "typo": 1}}
    found = imported(job(librbdfio={"iodepth": [1, 8], "op_size": 4096, "time": 60, "workloads": workloads}))
    assert found.points("workload", "mode", "block_size", "queue_depth", "runtime_s") == [
        *(("My-reads", "randread", 4096, depth, 7) for depth in (2, 4)),
        *(("w", "write", 65536, depth, 60) for depth in (1, 8)),
    ]
    assert list(found.left) == ["benchmarks.librbdfio.workloads.w.typo"]


@pytest.mark.parametrize(
    ("options", "phases"),
    [
        ({"write_only": True}, [("write", 300)]),
        ({"read_only": True, "prefill_time": 9, "readmode": "rand", "time": 5}, [("randread", 5)]),
        ({"write_time": 10, "read_time": 20}, [("read", 20), ("write", 10)]),
    ],
)
def test_radosbenchs_phases(imported, options, phases):
    found = imported(job(radosbench={"concurrent_procs": 3, **options}))
    assert found.points("mode", "runtime_s", "clients") == [(*phase, 6) for phase in phases]


def test_fio_on_librbd_endpoints(imported):
    endpoints = {"e": {"driver": "librbd", "endpoints_per_client": 2}, "k": {"driver": "rbd-nbd"}}
    found = imported(
        job(fio={"client_endpoints": ["e", "k"], "bs": "8k", "size": 512}) | {"client_endpoints": endpoints}
    )
    assert (found.points("block_size", "clients"), found.plan.data.image_size) == ([(8192, 4)], 2**29)
    assert "points are left out" in found.left["client_endpoints.k.driver"]


def test_points_that_cephra_lacks_are_named(imported):
    found = imported(job(librbdfio={"mode": ["trim", "read"], "op_size": [1000, 4096]}, kvmrbdfio={"time": 1}))
    assert found.points("mode", "block_size") == [("read", 4096)]
    assert found.left.keys() == {
        "benchmarks.librbdfio.mode trim",
        "benchmarks.librbdfio.op_size 1000",
        "benchmarks.kvmrbdfio",
    }


@pytest.mark.parametrize(
    ("existing", "hosts", "size", "code"),
    [(False, 8, 3, (6, 2)), (False, 4, 3, (2, 2)), (False, 1, 1, None), (True, 1, 3, (6, 2))],
)
def test_pools_fit_a_new_clusters_hosts(imported, existing, hosts, size, code):
    cluster = {
        "use_existing": existing,
        "osds": [f"ceph@o{number}:22" for number in range(hosts)],
        "mons": {"a": {"a": "192.0.2.1:6789"}},
        "pool_profiles": {"rbd": {"replication": 3}, "ec": {"replication": "erasure", "erasure_profile": "wide"}},
        "erasure_profiles": {"wide": {}},
    }
    found = imported(job(cluster, radosbench={"pool_profile": ["rbd", "ec"], "write_only": True}))
    erasure = found.plan.pools["cephra-ec"].erasure
    assert (found.plan.pools["cephra-rbd"].size, erasure and (erasure.k, erasure.m)) == (size, code)
    assert found.points("pool") == [("cephra-ec",), ("cephra-rbd",)]
    assert ("pools.cephra-ec" in found.differs) == (hosts < 8)
    assert list(found.to_add) == ([] if existing else ["networks.public", "drives"])


@given(st.sets(st.tuples(st.sampled_from([512, 4096, 2**20]), st.integers(1, 3), st.integers(1, 3))))
@settings(max_examples=50, derandomize=True)
def test_workloads_give_their_points_and_no_others(points):
    pool = cbt_sweeps.Profiles("p", "p")
    folded = cbt_sweeps.fold_into_workloads([cbt_sweeps.Point("w", pool, (), *point) for point in points], {pool: "p"})
    lists = ([each if isinstance(each, list) else [each] for each in sweep.values()] for sweep in folded.values())
    assert sorted((parse_size(a), b, c) for each in lists for a, b, c in itertools.product(*each)) == sorted(points)


def test_ceph_conf():
    found = Outcome([SAMPLES / "ceph.conf"])
    assert found.site["networks"] == {"public": "192.0.2.0/24"}
    assert found.site["ceph"]["config"] == {
        "global": {"debug_ms": "0/0", "mon_max_pg_per_osd": 800},
        "osd": {
            "osd_memory_target": "4G",
            "bluestore_csum_type": "none",
            "bluestore_rocksdb_options": "compression=kNoCompression;max_write_buffer_number=32",
        },
    }
    assert "bluestore_csum_type" not in found.plan.config["osd"]
    assert "allow_risky" in found.differs["osd.bluestore_csum_type"]
    assert {"global.fsid", "global.auth_client_required", "osd.osd_op_threads", "client.admin.key"} < found.left.keys()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("x ; comment", "x"),
        (r"x\#y\\z\n", r"x#y\zn"),
        ("x \\\n   y", "x    y"),
        ('  " x " # comment', "x"),
        ('it\'s "x"', 'it\'s "x"'),
        ("1=2", "1=2"),
        ("x\\\\", "x\\"),
        ("x # comment \\", "x"),
        ("", ""),
    ],
)
def test_values_as_ceph_conf_looks_them_up(written, value):
    assert ceph_conf.parse_sections(f"[osd]\na\t b = {written}\nc=1", Imported("")) == {"osd": {"a_b": value, "c": "1"}}


def test_sysctl_conf():
    found = Outcome([SAMPLES / "sysctl.conf"])
    assert found.site["os"]["sysctl"] == {
        "net.core.somaxconn": 4096,
        "net.ipv4.tcp_rmem": "4096 87380 16777216",
        "net.ipv4.conf.eth0/100.rp_filter": 2,
        "vm.swappiness": 1,
    }
    assert found.left.keys() == {"net.ipv4.conf.*.arp_ignore", "net.ipv4.tcp_tw_recycle", "net.ipv4.tcp_fastopen_key"}


def test_specs():
    found = Outcome([SAMPLES / "specs.yaml"])
    stores = ["store1", "store2", "store3"]
    assert found.site == {
        "roles": {"mon": stores, "mgr": stores[:2], "osd": stores, "admin": stores[:1]},
        "networks": {"public": "192.0.2.0/24"},
        "drives": {"models": ["*MTFDHAL3T2TDR*"], "min_size": "2TiB", "max_size": "4TiB"},
        "layout": {"osds_per_drive": 2},
        "ceph": {"config": {"mon": {"mon_max_pg_per_osd": 400}}},
    }
    assert found.left.keys() == {"host.store1.addr", "host.gate1", "osd.flash.encrypted", "grafana"}
    assert list(found.to_add) == ["roles.client"]


@pytest.mark.parametrize(
    ("devices", "drives"),
    [
        ({"all": True}, {"paths": ["/dev/nvme*n*"]}),
        ({"rotational": 0, "size": ":2000G"}, {"paths": ["/dev/nvme*n*"], "max_size": "2TiB"}),
        ({"size": "1.75TB"}, {"min_size": "1.746TiB", "max_size": "1.754TiB"}),
        ({"model": "PM9*3"}, {"models": ["*PM9[*]3*"]}),
        ({"paths": ["/dev/sdb", {"path": "/dev/nvme1n1"}]}, {"paths": ["/dev/sdb", "/dev/nvme1n1"]}),
        ({"paths": ["/dev/sdb", "/dev/nvme1n1p2"]}, None),
        ({"paths": ["/dev/vg/lv"]}, None),
        ({"paths": ["/dev/sd*"]}, None),
        ({"model": "Samsung"}, None),
        ({"model": "PM983", "vendor": "x"}, None),
        ({"all": True, "limit": 2}, None),
        ({"all": False}, None),
        ({"rotational": 1, "size": "1T:"}, None),
        ({"size": "big"}, None),
    ],
)
def test_a_filter_never_selects_more(imported, devices, drives):
    found = imported(osd(devices))
    assert found.site.get("drives") == drives
    assert ("osd.data_devices" in found.left) == ("drives" in found.to_add) == (drives is None)


@pytest.mark.parametrize(
    ("placement", "role"),
    [
        ({"host_pattern": "*"}, None),
        ({"host_pattern": "node[1-5]"}, "node[1-5]"),
        ({"host_pattern": {"pattern": "node[1-5]", "pattern_type": "regex"}}, None),
        ({"hosts": ["a", "b"], "count": 1}, None),
        ({"label": "osd"}, None),
        ({"hosts": ["a:192.0.2.1", {"hostname": "b"}]}, ["a", "b"]),
    ],
)
def test_a_placement_never_reaches_more_hosts(imported, placement, role):
    found = imported(osd({"all": True}, placement))
    assert found.site.get("roles", {}).get("osd") == role
    assert ("roles.osd" in found.to_add) == (role is None)


def test_several_osd_specs_carry_over_only_as_one_selection(imported):
    sdb, sdc = {"paths": ["/dev/sdb"]}, {"paths": ["/dev/sdc"]}
    assert imported(osd(sdb), osd(sdc)).site["drives"] == {"paths": ["/dev/sdb", "/dev/sdc"]}
    assert imported(osd(sdb), osd(sdc, unmanaged=True)).site["drives"] == sdb
    assert imported(osd(sdb), osd(sdb, {"hosts": ["d"]})).site["roles"]["osd"] == ["a", "b", "c", "d"]
    assert imported(osd(sdb), osd({"vendor": "x"}, {"hosts": ["d"]})).site["roles"]["osd"] == ["a", "b", "c"]
    assert "drives" not in imported(osd(sdb), osd(sdc, {"hosts": ["d"]})).site
    assert "drives" not in imported(osd(sdb, {"label": "x"}), osd(sdc, {"label": "y"})).site


def test_drive_groups_keep_their_target(imported):
    found = imported({"fast": {"target": "I@roles:storage and not  old*", "data_devices": {"model": "P4510"}}})
    assert found.site == {"roles": {"osd": "I@roles:storage and not old*"}, "drives": {"models": ["*P4510*"]}}


def test_ceph_salt_as_export_and_as_pillar(imported):
    found = Outcome([SAMPLES / "ceph-salt.json"])
    cephadm = found.site["cephadm"]
    assert cephadm["registry"]["password"] == {"pillar": "ceph-salt:container:auth:password"}
    assert cephadm["ssh"]["private_key"] == {"pillar": "ceph-salt:ssh:private_key"}
    assert (cephadm["image"], found.site["roles"]["admin"]) == ("registry.example.com/ceph:18", ["store2"])
    assert found.site["ceph"] == {"config": {"global": {"osd_max_backfills": 4}}}
    assert {"dashboard", "ssh:user", "bootstrap_ceph_conf:global:rgw_sts_key"} < found.left.keys()
    assert list(found.to_add) == ["drives"]
    assert imported({"ceph-salt": json.loads((SAMPLES / "ceph-salt.json").read_text())}).text == found.text


def test_specs_choose_among_ceph_salts_hosts(imported):
    export = (SAMPLES / "ceph-salt.json").read_text()
    assert imported(export, osd({"all": True}, {"host_pattern": "*[13]"})).site["roles"]["osd"] == ["store1", "store3"]
    labelled = imported(export, osd({"all": True}, {"label": "few"}))
    assert (list(labelled.to_add), labelled.site["ceph_salt"]) == (["roles.osd"], False)


def test_several_files_make_one_site(imported):
    found = Outcome([SAMPLES / name for name in ("cbt-lab.yaml", "ceph.conf", "sysctl.conf")])
    assert found.site.keys() == {"roles", "os", "ceph", "pools", "benchmark"}
    new = job({"use_existing": False, "osds": ["a", "b", "c", "d"]}, librbdfio={})
    with pytest.raises(CephraError, match=r"roles\.osd: another of the files gives another value"):
        imported(new, osd({"all": True}))
    with pytest.raises(CephraError, match="does not name its OSD hosts"):
        imported(new, osd({"all": True}, {"label": "few"}))
    with pytest.raises(CephraError, match="is for building a cluster"):
        imported(job(librbdfio={}), osd({"all": True}))


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_secrets_stay_out_and_windows_changes_nothing(imported, path):
    found = Outcome([path])
    assert "hunter2" not in found.said
    for end in ("\r\n", "\r"):
        assert imported("\ufeff" + path.read_text().replace("\n", end)).said == found.said


@pytest.mark.parametrize(
    "text",
    [
        "[osd]\nkey = AQB\nhunter2==\n",
        "[mgr]\nmgr/x/url = http://me:hunter2@example.com/\n",
        "[osd]\nkey hunter2\n",
        "minions: {cephadm: [a]}\nbootstrap_arguments: {api-token: hunter2}\n",
        "service_type: mgr\nspec: {password: *hunter2}\n",
        "service_type: mgr\nspec:\n  password: !hunter2\n",
        "service_type: osd\nspec: {password:hunter2}\n",
        "service_type: osd\nspec: {password: !!bool hunter2}\n",
        "service_type: mgr\nplacement: {hosts: [a]}\nconfig: {mgr/dashboard/GRAFANA_API_PASSWORD: hunter2}\n",
    ],
)
def test_secrets_stay_out_of_faults(imported, text):
    try:
        said = imported(text).said
    except CephraError as error:
        said = str(error)
    assert "hunter2" not in said


@given(st.lists(st.sampled_from([*"{}%#\"'\\:\n\t -,é😀\u2028", "{{", "7*7", "no", "010", "1:30", "~"])).map("".join))
@settings(max_examples=60, derandomize=True)
def test_text_stays_text_in_salt(text):
    settings = {"a": {text: [text]}, "b": text}
    written = pillar_text.format_site(settings)
    rendered = jinja2.Template(written).render()
    assert salt.utils.yaml.safe_load(rendered) == reading.parse(written, "out") == {"cephra": settings}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# nothing\n", "holds no settings"),
        ("[global]\nworkgroup = HOME\n", "no kind that cephra knows"),
        ("[global]\nioengine=rbd\n", "a fio job file"),
        ('{"fio version": "fio-3.39"}', "cephra read"),
        ('[client.admin]\nkey = x\ncaps mon = "allow *"\n', "a keyring"),
        ("cephra: {ra: lab}\n", "a site already"),
        ('[osd]\n\na = "x ; y"\n', "line 3: its value does not end with its quote"),
        ("osd a = 1\nosd b = 2\n", "line 1: stands before any section"),
        ("cluster:\n\thead: a\n", "not tabs"),
        ('{\n\t"minions": {},\n}', "line .: is not JSON"),
        ('{"minions": ' + "[" * 100_000, "nested deeper"),
        (job(cosbench={}), "has only cosbench"),
        (job(librbdfio={"mode": "trim"}), "no point of it carries over\n.*mode trim"),
        (job(librbdfio={"iodepth": "deep"}), "benchmarks.librbdfio.iodepth: should be a whole number"),
        (job(librbdfio={"iodepth": []}), "an empty list"),
        (job(librbdfio={key: [*range(1, 99)] for key in "abcdef"}), "the limit is 10,000"),
        (job({"use_existing": "False"}, librbdfio={}), "without quotes"),
        (job({"clients": ["^hosts.list"]}, librbdfio={}), "cluster.clients: should name each host"),
        (job({"iterations": 101}, librbdfio={}), "iterations: should be less than or equal to 100"),
        ({"service_type": "rgw"}, "nothing carries over"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(imported, content, cause):
    with pytest.raises(CephraError, match=f"file0: .*{cause}"):
        imported(content)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus beside the checkout")
def test_every_file_of_the_corpus_is_imported_or_explained():
    reference = (CORPUS / "reference/ceph-20.2.4-option-defaults.txt").read_text()
    known = {line.partition(" =")[0] for line in reference.splitlines()}
    for path in sorted(CORPUS.glob("*/*")):
        if path.parent.name not in ("cbt", "ceph-conf", "osd-specs"):
            with pytest.raises(CephraError, match=r"cephra read|no kind that|a fio job|larger than|before any section"):
                kinds.read([path])
        elif re.search("kvmrbdfio|stdfiobench", path.name):
            with pytest.raises(CephraError, match="benchmarks: has only"):
                kinds.read([path])
        else:
            assert {name for options in Outcome([path]).plan.config.values() for name in options} <= known, path


def test_a_sequential_mix_carries_over(imported):
    found = imported(job(librbdfio={"mode": ["rw", "readwrite"], "rwmixread": 30}))
    assert found.points("mode", "read_percent") == [("rw", 30)]


def test_hsbench_becomes_a_workload_for_each_of_its_modes(imported):
    hsbench = {
        "client_endpoints": "e",
        "size": ["4K", "1M"],
        "threads": 8,
        "buckets": 5,
        "duration": -1,
        "modes": "cxipg",
    }
    cluster = {"use_existing": False, "osds": ["a", "b", "c"], "mons": ["a"], "rgws": {"b": {"one": {}, "two": {}}}}
    found = imported(
        {**job(cluster, hsbench=hsbench), "client_endpoints": {"e": {"driver": "s3", "endpoints_per_client": 3}}}
    )
    wanted = [("s3", mode, size, 6, 8) for mode in ("get", "put") for size in (4096, 2**20)]
    assert found.points("tool", "mode", "block_size", "clients", "queue_depth") == wanted
    assert (found.site["roles"]["rgw"], found.site["s3"]) == (["b"], {"gateways_per_host": 2})
    assert {point.options["buckets"] for point in found.plan.points} == {5}


def test_the_kernels_rbd_never_keeps_a_jobs_devices(imported):
    raw = {"block_devices": "/dev/vdb, /dev/vdc", "mode": "randread", "random_distribution": "zipf:1.2"}
    found = imported(job(rawfio=raw, rbdfio={"concurrent_procs": 3}))
    wanted = [("krbd", 4, {"skew": "zipf:1.2"}), ("krbd", 6, {"filesystem": "xfs"})]
    assert [(point.tool, point.clients, point.options) for point in found.plan.points] == wanted
    assert "/dev/vd" not in json.dumps(found.site)


def test_cephfs_on_an_existing_cluster_asks_for_consent(tmp_path):
    document = {**job(fio={"client_endpoints": "e"}), "client_endpoints": {"e": {"driver": "cephfs-fuse"}}}
    (tmp_path / "job.yaml").write_text(yaml.dump(document))
    made = site.join_imports(kinds.read([tmp_path / "job.yaml"]))
    written = reading.parse(made.text, "out")["cephra"]
    assert (written["cephfs"], "existing" in written, "existing.allow" in made.to_add) == (
        {"client": "fuse"},
        False,
        True,
    )
