"""The gateways and the metadata servers: where cephadm is to place them, and how the load hosts reach them."""

from __future__ import annotations

import datetime
import hashlib
import hmac
import json
import math

from cephra.node.ceph.build import file_system, gateways
from cephra.node.clients.access import Clients
from cephra.node.pillar import FileSystemPlan, GatewayPlan, Spec
from cephra.plan.build import Plan
from cephra.plan.cluster import gateway_options, sizing, specs
from cephra.plan.survey import Survey
from cephra.tools.generator.s3_client import Access


def _derived(secret: str, purpose: str) -> bytes:
    """It follows from the master's stored secret, and tells nothing of that."""
    return hmac.digest(secret.encode(), purpose.encode(), "sha256")


def _key_and_certificate(secret: str) -> tuple[str, str]:
    """The same each time that it is made, as Ed25519 signs without chance."""
    from cryptography import x509  # a tenth of a second, which only a plan with TLS need spend
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, pem = Ed25519PrivateKey.from_private_bytes(_derived(secret, "s3 tls")), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "cephra")])
    first, last = datetime.datetime(2020, 1, 1), datetime.datetime(2120, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, first, last).sign(key, None)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), certificate.public_bytes(pem).decode()


def access(plan: Plan, survey: Survey, secret: str) -> Access:
    """No one else would give a bucket this prefix, so its name shows it to be cephra's."""
    settings, prefix = plan.settings, f"cephra-{_derived(secret, 's3 buckets').hex()[:12]}-"
    if endpoint := settings.s3_endpoint:
        return Access(
            endpoints=endpoint.urls,
            access_key=endpoint.access_key,
            secret_key=endpoint.secret_key.get_secret_value().strip(),
            region=endpoint.region,
            certificate=endpoint.ca_certificate,
            is_ours=False,
            bucket_prefix=prefix,
        )
    s3, public = settings.s3, settings.networks.public
    addresses = [specs.bracketed(survey.address(host, public)) for host in survey.gateway_hosts]
    ports = range(s3.port, s3.port + s3.gateways_per_host)
    return Access(
        endpoints=[f"{'https' if s3.tls else 'http'}://{address}:{port}" for port in ports for address in addresses],
        access_key=_derived(secret, "s3 access").hex()[:20].upper(),
        secret_key=_derived(secret, "s3 secret").hex()[:40],
        region=gateways.ZONE,
        certificate=_key_and_certificate(secret)[1] if s3.tls else None,
        is_ours=True,
        bucket_prefix=prefix,
    )


def for_clients(plan: Plan, survey: Survey, secret: str) -> Clients:
    settings, found = plan.settings, Clients()
    if settings.uses("s3"):
        found["s3"] = access(plan, survey, secret)
    if settings.uses("cephfs"):
        given = settings.cephfs.mount_options
        # Without wsync, the kernel answers a create or an unlink before the MDS has seen it.
        added = [*([] if "nowsync" in given else ["wsync"]), *(["ms_mode=secure"] if settings.ceph.encryption else [])]
        found["cephfs"] = {"client": settings.cephfs.client, "options": [*added, *given]}
    return found


def _names(survey: Survey, hosts: list[str]) -> list[str]:
    """As cephadm knows them."""
    known = {survey.hostname(host): survey.inventory[host]["hostname"] for host in hosts}
    found = {name.partition(".")[0]: name for name in survey.cluster["hosts"]} if survey.cluster else {}
    return [found.get(short, name) for short, name in known.items()]


def _options(plan: Plan, *sections: str) -> str:
    """A digest of those that such a daemon reads, most of them only when it starts."""
    own = {who: options for who, options in plan.config.items() if who.startswith(("global", *sections))}
    return hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()


def for_gateways(plan: Plan, survey: Survey, secret: str) -> GatewayPlan:
    s3 = plan.settings.s3
    tls = {"ssl": True, "rgw_frontend_ssl_certificate": "".join(_key_and_certificate(secret))} if s3.tls else {}
    spec: Spec = {
        "service_type": "rgw",
        "service_id": gateways.ZONE,
        "placement": {"hosts": _names(survey, survey.gateway_hosts), "count_per_host": s3.gateways_per_host},
        "networks": [str(plan.settings.networks.public)],
        "spec": {"rgw_frontend_port": s3.port, **tls},
    }
    points = [*plan.points, *plan.left_out]
    return {
        "spec": spec,
        "pools": sizing.data_pools(plan.settings, "s3"),
        "access": access(plan, survey, secret),
        "config": gateway_options.for_gateways(plan.settings, points, len(survey.gateway_hosts)),
        "options": _options(plan, "client"),
    }


def for_file_system(plan: Plan, survey: Survey) -> FileSystemPlan:
    active, pools = plan.settings.cephfs.active_mds, sizing.data_pools(plan.settings, "cephfs")
    hosts = _names(survey, survey.mds_hosts)[: active + 1]
    spec: Spec = {
        "service_type": "mds",
        "service_id": file_system.NAME,
        "placement": {"hosts": hosts, "count_per_host": math.ceil((active + 1) / len(hosts))},
    }
    # The first data pool gets a small object for every file, and should be replicated.
    pools = list(dict.fromkeys([plan.images_in(pools[0]), *pools]))
    return {"spec": spec, "pools": pools, "active": active, "options": _options(plan, "mds")}
