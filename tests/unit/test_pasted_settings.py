"""`cephra import` on pasted sessions and wrapped files, each with its right value."""

import pytest
import yaml
from support import FIXTURES

from cephra.errors import CephraError
from cephra.formats.importers import kinds, site

PASTES = FIXTURES / "pastes"
MONITORS = ["st1", "st2", "st3"]
NETWORK = {"public": "192.0.2.0/24"}
MEMORY = {"config": {"osd": {"osd_memory_target": 6442450944}}}
CONF = "[osd]\nosd_memory_target = 6442450944\n"


def text_of(number):
    (path,) = PASTES.glob(f"{number}-*")
    return path.read_text()


@pytest.fixture
def imported(tmp_path):
    def imported(text):
        """Return the site, and for each thing that was left out the reason."""
        (tmp_path / "paste").write_text(text)
        imports = kinds.read([tmp_path / "paste"])
        made = site.join_imports(imports)
        left = {key: why for each in imports.values() for why, keys in each.left_out.items() for key in keys}
        return yaml.safe_load(made.text)["cephra"], left

    return imported


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (
            "06",
            {"networks": NETWORK, "ceph": {"config": {"osd": {"osd_memory_target": 2**33, "osd_max_backfills": 2}}}},
        ),
        (
            "07",
            {
                "roles": {"mon": MONITORS, "rgw": ["gw1", "gw2"], "mds": ["meta1", "meta2"]},
                "s3": {"gateways_per_host": 2},
            },
        ),
        (
            "08",
            {
                "networks": NETWORK,
                "ceph": {
                    "config": {"mds": {"mds_cache_memory_limit": 2**34}, "client.rgw": {"rgw_thread_pool_size": 1024}}
                },
            },
        ),
        ("13", {"roles": {"mon": MONITORS}}),
        ("14", {"networks": NETWORK, "ceph": MEMORY}),
        ("16", {"ceph": MEMORY}),
    ],
)
def test_each_file_gives_its_site_and_leaves_nothing_out(imported, number, expected):
    assert imported(text_of(number)) == (expected, {})


def test_of_sysctl_a_only_tuning_carries_over(imported):
    found, left = imported(text_of("09") + "kernel.modules_disabled = 1\nvm.dirty_bytes = 0\n")
    assert found == {"os": {"sysctl": {"fs.aio-max-nr": 1048576, "net.core.somaxconn": 4096}}}
    reported = {"fs.file-nr", "kernel.osrelease", "kernel.random.boot_id"}
    assert left.keys() == reported | {"kernel.modules_disabled", "vm.dirty_bytes"}


def test_a_cbt_job_is_found_among_teuthologys_tasks(imported):
    found, left = imported(text_of("15") + "- install:\noverrides: {ceph: {}}\n")
    (workload,) = found["benchmark"]["workloads"].values()
    assert [workload[key] for key in ("mode", "block_size", "queue_depth", "runtime")] == [
        "randwrite",
        "8KiB",
        16,
        "90s",
    ]
    assert left.keys() == {"tasks.install", "overrides"}
    with pytest.raises(CephraError, match=r"cluster\.clients: names no host"):
        imported(text_of("15").replace("      clients: [load1]\n", ""))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (text_of("17"), "is the output of `ceph report`; no command of cephra reads it. `cephra import` takes"),
        ("apiVersion: ceph.rook.io/v1\nkind: CephCluster\n", "is a Kubernetes CephCluster"),
        ("Hello,\n\n> [osd]\n> osd_a = 1\n> osd b\n> osd_c = 1\n", "line 5: is neither"),
        (f"$ cat a\n{CONF}$ cat b\n[osd]\nosd_memory_target = 1\n", "lines 5-6: .*gives another value"),
    ],
)
def test_a_refusal_names_the_true_cause_and_line(imported, text, cause):
    with pytest.raises(CephraError, match=cause):
        imported(text)


def test_what_ties_a_gateway_to_the_old_cluster_is_left_out(imported):
    found, left = imported(
        "[client.rgw]\nrgw_zone = eu\nrgw_frontends = beast port=80\nrgw_max_chunk_size = 8M\n"
        "[client.rgw.gw1]\nrgw_thread_pool_size = 8\n"
    )
    assert found == {"ceph": {"config": {"client.rgw": {"rgw_max_chunk_size": "8M"}}}}
    assert len(left) == 3


def test_the_rest_of_a_session_is_named_by_its_lines(imported):
    status = "  cluster:\n    id:     1\n    health: HEALTH_WARN\n            1 pool: full: canary\n"
    hosts = "HOST  ADDR       LABELS  STATUS\nst1   192.0.2.1\n"
    found, left = imported(f"# ceph -s\n{status}# cat ceph.conf\n{CONF}{hosts}{text_of('11')}Thanks, Kim\n")
    assert found == {"ceph": MEMORY}
    assert left.keys() == {"all of it", "lines 2-5, 14", "lines 12-13"}
    assert "`cephra read` takes that" in left["lines 12-13"] and "canary" not in str(left)


def test_half_a_value_of_a_broken_row_is_not_carried_over(imported):
    found, left = imported(text_of("14") + "st1: osd  advanced  bluestore_rocksdb_options_annex  a=1,b\nst1: =2\n")
    assert (found["ceph"], list(left)) == (MEMORY, ["osd.bluestore_rocksdb_options_annex"])


def test_a_comment_that_looks_like_a_prompt_does_not_cut_a_file(imported):
    assert imported(CONF.replace("\n", "\n# ceph config set osd does the same\n", 1)) == ({"ceph": MEMORY}, {})


def test_specs_that_cat_joined_or_several_hosts_printed(imported):
    assert imported(text_of("07").replace("---\n", "")) == imported(text_of("07"))
    lines = text_of("07").splitlines()
    assert imported("".join(f"{host}: {line}\n" for line in lines for host in "ab")) == imported(text_of("07"))
