"""Imports the pool profiles and erasure profiles of a CBT job as a site's pools."""

from __future__ import annotations

from cephra.formats.importers import cbt_reasons
from cephra.formats.importers.cbt_sweeps import UNKNOWN_POOL, Profiles, choose_free_name, normalize_name
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import Section, redact
from cephra.ra.tree import Map

CBT_DEFAULT_PGS = 1024
CBT_DEFAULT_DATA_CHUNKS = 6
CBT_DEFAULT_PARITY_CHUNKS = 2
CEPH_DEFAULT_REPLICAS = 3


def carry_pools(cluster: Section, used_profiles: list[Profiles], imported: Imported) -> dict[Profiles, str]:
    """Put a pool into the site for each pair of profiles that a point uses, and return the pools' names.

    The pools never get the job's names for them: on an existing cluster, those may be somebody's pools.
    """
    pool_profiles = cluster.get_section("pool_profiles")
    erasure_profiles = cluster.get_section("erasure_profiles")
    names: dict[Profiles, str] = {}
    # Null removes the default pool, unless it is the only one and is replaced below.
    pools: dict[str, Map | None] = {"cephra": None}
    for profiles in used_profiles:
        name = "cephra" if len(used_profiles) == 1 else choose_free_name(f"cephra-{profiles.data}", pools)
        names[profiles] = name
        if profiles == UNKNOWN_POOL:
            pools[name] = {"size": CEPH_DEFAULT_REPLICAS}
            imported.questions[f"pools.{name}"] = (
                "the layout of the pool that has the job's volumes. CBT made no pool, so the job does not tell it, and "
                "it may be erasure-coded; `ceph osd pool ls detail` does"
            )
            continue
        pool = _read_pool(profiles.data, pool_profiles, erasure_profiles, imported)
        if profiles.images != profiles.data:
            metadata_pool = _read_pool(profiles.images, pool_profiles, erasure_profiles, imported)
            pool = {"size": metadata_pool.get("size", CEPH_DEFAULT_REPLICAS), **pool}
            difference = "cephra sizes the pool for the images' metadata itself"
            imported.note_difference(pool_profiles.locate(profiles.images), difference)
        pools[name] = pool
    pool_profiles.leave_out_unread(imported, cbt_reasons.UNUSED)
    erasure_profiles.leave_out_unread(imported, cbt_reasons.UNUSED)
    if used_profiles != [UNKNOWN_POOL]:
        imported.put("pools", value=pools)
    return names


def _read_pool(name: str, pool_profiles: Section, erasure_profiles: Section, imported: Imported) -> Map:
    where = pool_profiles.locate(name)
    if name not in pool_profiles.data:
        difference = f"the job lacks it; as in CBT, the pool gets {CBT_DEFAULT_PGS} placement groups"
        imported.note_difference(where, difference)
    profile = pool_profiles.get_section(name)
    pg_num = profile.get_int("pg_size", CBT_DEFAULT_PGS)
    if profile.get_int("pgp_size", pg_num) != pg_num:
        imported.leave_out(profile.locate("pgp_size"), "pgp_num follows pg_num")
    pool: Map = {"pg_num": pg_num}
    replication = str(profile.get("replication", "replicated")).strip().lower()
    if replication == "erasure":
        # cephra always allows overwrites.
        profile.mark_read("ec_overwrites")
        code_name = normalize_name(profile.get("erasure_profile", "default"))
        pool["erasure"] = _read_erasure_code(code_name, erasure_profiles, imported)
    elif replication == "replicated":
        pool["size"] = CEPH_DEFAULT_REPLICAS
        difference = f"it leaves the number of replicas to the cluster's default; taken as {CEPH_DEFAULT_REPLICAS}"
        imported.note_difference(where, difference)
    else:
        pool["size"] = profile.get_int("replication", CEPH_DEFAULT_REPLICAS)
    profile.leave_out_unread(imported, cbt_reasons.CLUSTER)
    return pool


def _read_erasure_code(name: str, erasure_profiles: Section, imported: Imported) -> Map:
    if name not in erasure_profiles.data:
        difference = "the job does not define it; taken as Ceph's default, 2+2"
        imported.note_difference(f"erasure profile {redact(name)}", difference)
        return {"k": 2, "m": 2}
    profile = erasure_profiles.get_section(name)
    code: Map = {
        "k": profile.get_int("erasure_k", CBT_DEFAULT_DATA_CHUNKS),
        "m": profile.get_int("erasure_m", CBT_DEFAULT_PARITY_CHUNKS),
    }
    imported.note_difference(profile.where, "CBT spreads the chunks over OSDs, and cephra over hosts")
    profile.leave_out_unread(imported)
    return code
