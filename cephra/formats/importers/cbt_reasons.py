"""Why keys of a CBT job do not carry over. Each table maps a reason to a regular expression of its keys."""

from cephra.formats.importers.section import ANY_KEY

UNUSED = {"no point that carries over uses it": ANY_KEY}
"""The reason for a pool profile, an erasure profile or an endpoint that nothing has read."""

CLUSTER = {
    "Salt takes the place of SSH": r"user|common|pdsh_.*",
    "cephadm makes BlueStore OSDs, without a file system": r"fs|mkfs_opts|mount_opts",
    "cephra and cephadm bring their own programs and folders": r".*_cmd|.*_dir|clusterid|.*valgrind|version_compat",
    "import that file along with this one": r"conf_file|ceph\.conf",
    "no point that carries over needs them": r"rgws|mdss|rgw_pools",
    "cephra sizes the file system's metadata pool itself": r"cephfs_pools",
    "cephra builds a cluster once for all points": r"rebuild_every_test",
    "the points run on a healthy cluster, without recovery or scrubbing": r"(recovery|scrub\w*)_test",
    "cephra watches the hosts and writes its report by itself": r"monitoring_profiles|report",
    "cephra's pools span all OSDs, with a host for each replica": r"crush_profiles?",
}
"""The reasons for the keys at the top of a job, under `cluster` and in a pool profile."""

BENCHMARK = {
    "cephra keeps its own logs and output, and brings its own programs": (
        r"log_.*|logging|fio_out_format|fio_cmd|report_intervals?|cmd_path|valgrind|no_sudo|jobname|monitor|idle_monitor_sleep"
    ),
    "cephra makes and fills pools, images and objects of its own": (
        r"poolname|rbdname|target_pool|pool_per_proc|object_set_id|prefill.*|wait_pgautoscaler.*"
    ),
    "with use_existing_volumes, CBT makes no pool by it": r"(data_)?pool_profile",
    "cephra's fio never keeps a map of the blocks that it has visited": r"norandommap",
    "cephra's fio always does direct I/O, through libaio on devices and files": r"direct|ioengine",
    "cephra maps, formats and mounts images of its own": r"block_devices|use_dir|client_(dir|dev|mkfs|fs)|rbdadd_.*",
    "cephra names its buckets and objects, and lists a thousand at a time": r"\w+_prefix|region|max_keys",
    "set `benchmark.iterations`": r"loop",
    "cephra runs no scripts between points": r"pre_workload_script",
    "write thresholds under `acceptance`": r"acceptable",
    "CBT does not read it there": r"iterations|use_existing|concurrent_procs|procs_per_client|pgs|osd_ra|vol_size",
}
"""The reasons for the keys of a benchmark or of one of its workloads."""
