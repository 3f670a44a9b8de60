"""Grafana: its data source for cephra, links into it, and its HTTP API."""

from __future__ import annotations

import hashlib
import json
import urllib.parse
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from urllib3.util.ssl_ import create_urllib3_context

from cephra import files
from cephra.errors import CephraError
from cephra.metrics.reader import Login
from cephra.ra.schema import Grafana, Settings
from cephra.workspace import TREE

UID = "cephra"
"""The id and the name of the data source, and of the dashboards' folder."""
SOURCE_PATH = f"/api/datasources/uid/{UID}"
DASHBOARDS = TREE / "grafana" / "dashboards"
TIMEOUT_S = 10
ANYONE = Login()


def make_link(url: str, run: str, started: float, until: float | None = None) -> str:
    """Return the address of a run's live dashboard, from its start until the given time or now."""
    query = {"var-run": run, "from": int(started * 1000), "to": int(until * 1000) if until else "now"}
    return f"{url}/d/cephra-live?{urllib.parse.urlencode(query)}"


def make_datasource(settings: Settings, reader: Login = ANYONE) -> dict[str, object]:
    """Return the data source, as both the HTTP API and a provisioning file take it.

    It has the login of `reader`, and never that with which cephra writes.
    """
    influxdb = settings.influxdb
    options: dict[str, object] = {"dbName": influxdb.database, "httpMode": "GET", "timeInterval": "1s"}
    options["tlsSkipVerify"] = not influxdb.verify_tls
    # Grafana keeps each secret that an update leaves out, so the unused one is overwritten too.
    secrets = {"password": reader.password or "", "httpHeaderValue1": ""}
    if reader.token:
        options["httpHeaderName1"] = "Authorization"
        secrets["httpHeaderValue1"] = f"Token {reader.token}"
    if influxdb.ca_file:
        options["tlsAuthWithCACert"] = True
        secrets["tlsCACert"] = Path(influxdb.ca_file).read_text()
    return {
        "uid": UID,
        "name": UID,
        "type": "influxdb",
        "access": "proxy",
        "url": settings.grafana.influxdb_url or influxdb.url,
        "user": reader.username or "",
        "database": influxdb.database,  # Grafana before 9.5 reads this, and later ones `dbName`
        "jsonData": options,
        "secureJsonData": secrets,
    }


class _SystemTrust(HTTPAdapter):
    """Trusts the system's certificate authorities, beside the list that comes with requests."""

    def __init__(self) -> None:
        self._context = create_urllib3_context()
        self._context.load_default_certs()
        super().__init__()

    def init_poolmanager(self, connections: int, maxsize: int, block: bool = False, **options: object) -> None:
        super().init_poolmanager(connections, maxsize, block, **options, ssl_context=self._context)

    def proxy_manager_for(self, proxy: str, **options: object) -> object:
        return super().proxy_manager_for(proxy, **options, ssl_context=self._context)


class Server:
    """A Grafana that cephra did not install, reached through its HTTP API."""

    def __init__(self, settings: Grafana) -> None:
        self._settings = settings

    def provide(self, source: Mapping[str, object] | None, test: bool) -> list[str]:
        """Give Grafana the data source and the dashboards, and return what was not as it should be.

        Without a `source`, the one that cephra made earlier is deleted, as its login may be able to write.
        """
        changed = self._write_source(source, test) if source else self._delete_source(test)
        if not test and not self._call("GET", f"/api/folders/{UID}"):
            self._call("POST", "/api/folders", {"uid": UID, "title": UID})
        for path in sorted(DASHBOARDS.glob("*.json")):
            wanted = files.read_json(path)
            # Grafana rewrites a dashboard as it stores it, so a digest tells whether it is current.
            wanted["cephraDigest"] = hashlib.sha256(json.dumps(wanted).encode()).hexdigest()
            stored = self._call("GET", f"/api/dashboards/uid/{wanted['uid']}") or {}
            if stored.get("dashboard", {}).get("cephraDigest") != wanted["cephraDigest"]:
                changed.append(wanted["uid"])
                if not test:
                    self._call("POST", "/api/dashboards/db", {"dashboard": wanted, "folderUid": UID, "overwrite": True})
        return changed

    def _write_source(self, source: Mapping[str, object], test: bool) -> list[str]:
        """Write the data source even if it seems current, since its secrets cannot be read back."""
        stored = self._call("GET", SOURCE_PATH)
        if not test:
            if stored:
                self._call("PUT", SOURCE_PATH, source)
            else:
                self._call("POST", "/api/datasources", source)
        if not stored or any(stored.get(key) != source.get(key) for key in ("url", "user", "database", "jsonData")):
            return ["the data source"]
        return []

    def _delete_source(self, test: bool) -> list[str]:
        """Delete cephra's data source. One of another name was made by hand for cephra's dashboards, and stays."""
        stored = self._call("GET", SOURCE_PATH)
        if not stored or stored.get("name") != UID:
            return []
        if not test:
            self._call("DELETE", SOURCE_PATH)
        return ["no data source in place of the old one"]

    def _call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> dict[str, Any] | None:
        """Return the JSON of Grafana's answer, or None if a GET finds nothing."""
        url = self._settings.url
        response = self._send(method, path, body)
        status = response.status_code
        if status == HTTPStatus.NOT_FOUND and method == "GET":
            return None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            raise CephraError(f"{url} answered {status}, and not like Grafana") from None
        if status != HTTPStatus.OK:
            message = f"Grafana at {url} answered {status} to {method} {path}: {answer.get('message')}"
            if status == HTTPStatus.FORBIDDEN:
                message = f"{message.rstrip('.')}. Writing a data source needs a login with the Admin role"
            raise CephraError(message)
        return answer

    def _send(self, method: str, path: str, body: Mapping[str, object] | None) -> requests.Response:
        settings = self._settings
        headers = {}
        login = None
        if settings.token:
            headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
        elif settings.password:
            username = settings.username or "admin"
            login = HTTPBasicAuth(username.encode(), settings.password.get_secret_value().encode())
        try:
            with requests.Session() as session:
                verify: bool | str = settings.verify_tls
                if settings.verify_tls and settings.ca_file:
                    verify = settings.ca_file
                elif settings.verify_tls:
                    session.mount("https://", _SystemTrust())
                return session.request(
                    method,
                    f"{settings.url}{path}",
                    json=body,
                    timeout=TIMEOUT_S,
                    verify=verify,
                    allow_redirects=False,
                    headers=headers,
                    auth=login,
                )
        except requests.exceptions.SSLError:
            raise CephraError(
                f"The certificate of Grafana at {settings.url} is not trusted (cephra.grafana.ca_file)"
            ) from None
        except requests.RequestException:
            raise CephraError(f"Grafana at {settings.url} cannot be reached") from None
