"""Plans the services that the workloads need: what the admin host makes, and how the load hosts reach them."""

from __future__ import annotations

import datetime
import ipaddress
from collections.abc import Mapping
from typing import TYPE_CHECKING

from cephra.drivers.data import Targets
from cephra.plan.cluster import service_loads, specs
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.services import SERVICES
from cephra.services.service import AnyService
from cephra.services.site import Deployment, Secrets, ServiceHost

if TYPE_CHECKING:
    from cephra.plan.build import Plan

VALID_FROM = datetime.datetime(2020, 1, 1)
VALID_UNTIL = datetime.datetime(2120, 1, 1)


def for_admin(plan: Plan, survey: Survey, secret: str) -> dict[str, Mapping[str, object]]:
    """Return each service's plan by its role, in the order in which they are made. The plans hold secrets."""
    return {
        service.role: service.plan(_describe_deployment(service, plan, survey, secret))
        for service in plan.settings.services
    }


def for_clients(plan: Plan, survey: Survey, secret: str) -> dict[str, object]:
    """Return the contents of the load hosts' clients.json."""
    settings = plan.settings
    access: dict[str, object] = {}
    for service in settings.services:
        access |= service.client_access(_describe_deployment(service, plan, survey, secret))
    for tool in settings.tools:
        access |= tool.client_access(settings.site, Secrets(secret, _certify))
    return access


def with_client_caps(settings: Settings, caps: Mapping[str, str]) -> dict[str, str]:
    """Add to the caps of the load hosts' key what their clients need for the services that they talk to."""
    extended = dict(caps)
    for service in settings.needs.services:
        for daemon, grant in service.client_caps.items():
            extended[daemon] = f"{extended[daemon]}, {grant}" if daemon in extended else grant
    return extended


def for_digest(settings: Settings) -> tuple[dict[str, object], list[list[str]]]:
    """Return the services' settings and their data pools, for an experiment to tell whether a variant changes them."""
    listed = [service for service in SERVICES.values() if service.is_always_in_digest or service in settings.services]
    sections = settings.model_dump(include={service.settings.name for service in listed})
    return sections, [settings.data_pools(service) for service in listed]


def find_targets(survey: Survey) -> Targets:
    """Return the minions that the drivers' calls go to."""
    service_hosts = {role: survey.service_hosts(service) for role, service in SERVICES.items()}
    return Targets(survey.fsid, survey.admin, survey.hosts("client"), service_hosts)


def _describe_deployment(service: AnyService, plan: Plan, survey: Survey, secret: str) -> Deployment:
    settings = plan.settings
    public = settings.networks.public
    data_pools = settings.data_pools(service)
    return Deployment(
        site=settings.site,
        secrets=Secrets(secret, _certify),
        hosts=[_describe_host(settings, survey, host) for host in survey.service_hosts(service)],
        public_network=str(public),
        client_addresses=_list_client_addresses(settings, survey),
        data_pools=data_pools,
        replicated_pool=plan.images_in(data_pools[0]),
        loads=service_loads.select_loads(settings, service, [*plan.points, *plan.left_out]),
        applied_options=plan.config,
    )


def _list_client_addresses(settings: Settings, survey: Survey) -> list[str]:
    """A load host that is not on the public network reaches it through a router, from any of its addresses."""
    addresses = []
    for host in survey.hosts("client"):
        links = survey.links(host, settings.networks.public) or survey.inventory[host]["addresses"]
        addresses += [link["address"] for link in links if not ipaddress.ip_address(link["address"]).is_loopback]
    return addresses


def _describe_host(settings: Settings, survey: Survey, host: str) -> ServiceHost:
    name = survey.inventory[host]["hostname"]
    if survey.cluster:
        # An existing cluster may know the host with another domain, or with none.
        by_short_name = {known.partition(".")[0]: known for known in survey.cluster["hosts"]}
        name = by_short_name.get(survey.hostname(host), name)
    links = survey.links(host, settings.networks.public)
    return ServiceHost(name, specs.bracket_ipv6(links[0]["address"]) if links else None)


def _certify(seed: bytes) -> tuple[str, str]:
    """Make a private key and its certificate, as PEM. A seed always gives the same, as Ed25519 signs without chance."""
    # Importing this takes a tenth of a second, which only a plan with TLS need spend.
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.from_private_bytes(seed)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "cephra")])
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, VALID_FROM, VALID_UNTIL).sign(key, None)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), certificate.public_bytes(pem).decode()
