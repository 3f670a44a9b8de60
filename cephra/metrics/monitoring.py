"""What the monitoring host needs to run InfluxDB and Grafana: its share of the pillar."""

from __future__ import annotations

import ipaddress
import json
import urllib.parse
from collections.abc import Mapping

import yaml

from cephra.metrics import grafana, reader
from cephra.node.pillar import Server as ServerPillar
from cephra.plan.cluster.specs import bracketed
from cephra.ra.schema import Server, Settings

DASHBOARDS = "/var/lib/grafana/cephra"


def share(settings: Settings, approval: reader.Approval) -> dict[str, ServerPillar]:
    found: dict[str, ServerPillar] = {}
    login = approval.login(settings.influxdb)
    if settings.influxdb.install and settings.influxdb.password:
        login = reader.on_installed_server(settings.influxdb)
        found["influxdb"] = {
            **_server(settings.influxdb),
            "database": settings.influxdb.database,
            "reader": [login.username or "", login.password or ""],
        }
    source = grafana.datasource(settings, login) if login else None
    if settings.grafana.install and settings.grafana.password:
        found["grafana"] = {
            **_server(settings.grafana),
            "provisioning": provisioning(source, DASHBOARDS),
            "dashboards": DASHBOARDS,
        }
    return found


def provisioning(source: Mapping[str, object] | None, dashboards: str) -> dict[str, str]:
    """The files for Grafana's provisioning folders, by folder. Without a `source`, an earlier one is deleted."""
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


def _server(settings: Server) -> ServerPillar:
    """It listens on the address in its URL, or on all if that has a name."""
    parts = urllib.parse.urlsplit(settings.url or "")
    try:
        address = str(ipaddress.ip_address(parts.hostname or ""))
    except ValueError:
        address = "127.0.0.1" if parts.hostname == "localhost" else ""
    address = bracketed(address)
    assert settings.password
    return {
        "address": address,
        "port": parts.port or 80,
        "url": f"http://{address or '127.0.0.1'}:{parts.port or 80}",
        "username": settings.username or "",
        "password": settings.password.get_secret_value(),
    }
