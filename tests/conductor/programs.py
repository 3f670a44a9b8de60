"""The load programs. Each is a generator: it yields what it prints, and a second passes. It returns its last words."""

import itertools
import json
import math

from cephra.tools.generator.job import Job
from cephra.tools.results import Tally
from conductor.ceph import Refusal

SPREAD = {0.5: 0.3, 1.0: 0.6, 2.5: 0.1}
"""The share of I/Os that take each multiple of the mean latency."""


def fio(argv, ceph):
    """With the rbd engine, and of each status report the keys that are read."""
    pairs = [word[2:].split("=", 1) for word in argv if "=" in word]
    options, images = dict(pairs), [value for key, value in pairs if key == "rbdname"]
    pool, block_size, depth = options["pool"], int(options["bs"]), int(options["iodepth"])
    if absent := [image for image in images if (pool, image) not in ceph.images]:
        raise Refusal(f"rbd_open failed: {absent[0]}")
    reads = float(options.get("rwmixread", 100 * ("read" in options["rw"]))) / 100
    rate = sum(map(int, options.get("rate_iops", "0").split(",")))
    ramp_s, runtime_s = int(options.get("ramp_time", 0)), int(options.get("runtime", 0))
    most_ios = math.inf if runtime_s else ceph.images[pool, images[0]]["size"] // block_size
    began, text, bins = ceph.clock.now + ramp_s, "", {"read": {}, "write": {}}
    for second in itertools.count(1 - ramp_s):
        yield text
        iops, latency_s = ceph.speed(depth, block_size, rate)
        iops = min(iops, most_ios)
        most_ios -= iops
        for image in () if runtime_s else images:
            ceph.images[pool, image]["written"] += iops * block_size
        for direction, ios in (("read", round(iops * reads)), ("write", iops - round(iops * reads))):
            ceph.serve(pool, direction, ios * len(images), block_size)
            for latency_ns, count in _spread(ios, latency_s).items() if second > 0 else ():
                bins[direction][latency_ns] = bins[direction].get(latency_ns, 0) + count
        flows = {direction: _flow(own, block_size, second) for direction, own in bins.items()}
        jobs = [{"jobname": name, "groupid": 0, "job_start": int(began * 1000), "error": 0, **flows} for name in images]
        text = f'{{\n"fio version": "fio-3.39", "jobs": {json.dumps(jobs)}\n}}\n'
        if second == (runtime_s or None) or not most_ios:
            return text


def _spread(ios, latency_s):
    bins = {int(float(f"{latency_s * 1e9 * times:.2g}")): int(ios * share) for times, share in SPREAD.items()}
    bins[sorted(bins)[1]] += ios - sum(bins.values())
    return {latency_ns: count for latency_ns, count in bins.items() if count}


def _flow(bins, block_size, seconds):
    ios = sum(bins.values())
    latency = {"mean": sum(ns * count for ns, count in bins.items()) / max(ios, 1), **({"bins": bins} if ios else {})}
    totals = {"io_bytes": ios * block_size, "total_ios": ios, "runtime": seconds * 1000 if ios else 0}
    return {**totals, "lat_ns": latency, "clat_ns": latency}


def rados(argv, ceph):
    """`rados bench`. Reads need the objects that a write left under the same run name."""
    after = dict(itertools.pairwise(argv))
    pool = next(word.removeprefix("--pool=") for word in argv if word.startswith("--pool="))
    runtime_s, mode, depth = int(after["bench"]), argv[argv.index("bench") + 2], int(after["-t"])
    run = (pool, after["--run-name"])
    direction = "write" if mode == "write" else "read"
    if mode == "write":
        ceph.object_size = int(after["-b"])
    elif not ceph.objects[run]:
        raise Refusal("Must write data before running a read benchmark!")
    size = ceph.object_size
    most = {"write": int(after.get("--max-objects", 0)), "seq": ceph.objects[run], "rand": math.inf}[mode]
    text = "  sec Cur ops   started  finished  avg MB/s  cur MB/s last lat(s)  avg lat(s)\n"
    done, seconds = 0, 0.0
    while seconds < runtime_s and done < most:
        yield text
        iops, latency_s = ceph.speed(depth, size)
        ios = min(iops, most - done)
        done, seconds = done + ios, seconds + ios / iops
        ceph.serve(pool, direction, ios, size)
        ceph.objects[run] += ios if mode == "write" else 0
        mean_s, mib = depth * seconds / done, size / 2**20
        text = f"{seconds:5.0f} {depth} {done} {done} {done * mib / seconds:g} {ios * mib:g} {latency_s:g} {mean_s:g}\n"
    return (
        f"{text}Total time run:       {seconds:g}\nTotal {direction}s made:     {done}\n"
        f"{direction.title()} size:            {size}\nAverage Latency(s):   {mean_s:g}\n"
    )


def on_s3(argv, ceph):
    """cephra-load, for GET or PUT alone, of one size."""
    job = Job(**json.loads(argv[1]))
    (size,), way = map(int, job.sizes), "write" if "put" in job.mix else "read"
    if way == "read" and ceph.buckets.get("objects", 0) < job.stock:
        raise Refusal("404")
    most, started, text, tally, requests = job.most_new if way == "write" else math.inf, ceph.clock.now, "", Tally(), 0
    for second in itertools.count(1 - job.ramp_s):
        yield text
        iops, latency_s = ceph.speed(job.depth, size)
        requests += (ios := min(iops, most - requests))
        ceph.serve(ceph.buckets["pool"], way, ios, size)
        ceph.gateway["requests"] += ios
        ceph.buckets["objects"] += ios * (way == "write")
        for _ in range(ios if second > 0 else 0):
            tally.add(int(latency_s * 1e9), size)
        live = {way: {"iops": ios, "bytes_per_s": ios * size, "lat_mean_s": latency_s}}
        text = json.dumps({"live": live, "measured_s": max(second, 0)}) + "\n"
        if second == (job.runtime_s or None) or requests == most:
            break
    errors = {"503": ceph.failing_requests} if ceph.failing_requests and job.runtime_s else {}
    result = {"started": started + job.ramp_s, "seconds": second, "ran_out": requests == most, "requests": requests}
    return json.dumps({"result": {**result, "errors": errors, "cores": 0.1, "parts": {way: vars(tally)}}}) + "\n"
