"""What the monitoring host needs to run InfluxDB and Grafana: its part of the pillar."""

from __future__ import annotations

import ipaddress
import json
import urllib.parse
from collections.abc import Mapping

import yaml
from pydantic import SecretStr

from cephra.metrics import grafana, reader
from cephra.node.pillar import Server as ServerPillar
from cephra.plan.cluster.specs import bracket_ipv6
from cephra.ra.schema import Server, Settings

DASHBOARDS = "/var/lib/grafana/cephra"
HTTP_PORT = 80


def make_pillar(settings: Settings, approval: reader.Approval) -> dict[str, ServerPillar]:
    """Return the pillar of each server that cephra is to install, under `influxdb` and `grafana`."""
    servers: dict[str, ServerPillar] = {}
    login = approval.login(settings.influxdb)
    if settings.influxdb.install and settings.influxdb.password:
        login = reader.get_login_on_installed_server(settings.influxdb)
        servers["influxdb"] = {
            **_describe_server(settings.influxdb, settings.influxdb.password),
            "database": settings.influxdb.database,
            "reader": [login.username or "", login.password or ""],
        }
    source = grafana.make_datasource(settings, login) if login else None
    if settings.grafana.install and settings.grafana.password:
        servers["grafana"] = {
            **_describe_server(settings.grafana, settings.grafana.password),
            "provisioning": make_provisioning_files(source, DASHBOARDS),
            "dashboards": DASHBOARDS,
        }
    return servers


def make_provisioning_files(source: Mapping[str, object] | None, dashboards: str) -> dict[str, str]:
    """Return the file for each of Grafana's provisioning folders. Without a `source`, an earlier one is deleted."""
    provider = {
        "name": grafana.UID,
        "folder": grafana.UID,
        "folderUid": grafana.UID,
        "type": "file",
        "options": {"path": dashboards},
    }
    if source:
        # Grafana would take `$name` for a variable of its environment.
        sources = {"datasources": [json.loads(json.dumps(source).replace("$", "$$"))]}
    else:
        sources = {"deleteDatasources": [{"name": grafana.UID, "orgId": 1}]}
    return {
        "datasources": yaml.safe_dump({"apiVersion": 1, **sources}),
        "dashboards": yaml.safe_dump({"apiVersion": 1, "providers": [provider]}),
    }


def _describe_server(settings: Server, password: SecretStr) -> ServerPillar:
    """Return where a server listens, and its login. It listens on its URL's address, or on all if that is a name."""
    parts = urllib.parse.urlsplit(settings.url or "")
    try:
        address = str(ipaddress.ip_address(parts.hostname or ""))
    except ValueError:
        address = "127.0.0.1" if parts.hostname == "localhost" else ""
    address = bracket_ipv6(address)
    port = parts.port or HTTP_PORT
    return {
        "address": address,
        "port": port,
        "url": f"http://{address or '127.0.0.1'}:{port}",
        "username": settings.username or "",
        "password": password.get_secret_value(),
    }
