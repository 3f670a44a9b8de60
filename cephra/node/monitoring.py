"""The logins of the InfluxDB and the Grafana on this host. No password appears in a URL or a return."""

from __future__ import annotations

import base64
import json
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from functools import partial

from cephra.errors import CephraError
from cephra.node.outcome import Change
from cephra.node.pillar import Server
from cephra.tools.command import wait_until

START_S = 120


def _request(
    server: Server, path: str, login: tuple[str, str], form: Mapping[str, str] | None = None
) -> tuple[int, str]:
    """Status 0 while nothing listens."""
    headers = {"Authorization": "Basic " + base64.b64encode(":".join(login).encode()).decode()}
    request = urllib.request.Request(
        server["url"] + path, urllib.parse.urlencode(form).encode() if form else None, headers
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(errors="replace")
    except OSError:
        return 0, ""


def _is_up(server: Server, path: str, test: bool) -> bool:
    def absent() -> str | None:
        return None if 200 <= _request(server, path, ("", ""))[0] < 300 else f"nothing answers at {server['url']}"

    if (complaint := wait_until(absent, 0 if test else START_S)) and not test:
        raise CephraError(complaint)
    return not complaint


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, f"\\{mark}").replace("\n", "\\n") + mark


def influxdb(server: Server, test: bool) -> list[Change]:
    admin, reader = (server["username"], server["password"]), (server["reader"][0], server["reader"][1])
    database = _quoted(server["database"], '"')

    def ask(login: tuple[str, str], statement: str) -> tuple[int, str]:
        return _request(server, "/query", login, {"q": statement, "db": server["database"]})

    def do(*statements: str) -> None:
        for statement in statements:
            status, said = ask(admin, statement)
            if status != 200 or "error" in json.loads(said)["results"][0]:
                raise CephraError(f"InfluxDB refused {' '.join(statement.split()[:2])} (status {status})")

    def user(login: tuple[str, str]) -> str:
        name, password = _quoted(login[0], '"'), _quoted(login[1], "'")
        return f"CREATE USER {name} WITH PASSWORD {password}"

    status, said = ask(admin, "SHOW DATABASES") if _is_up(server, "/ping", test) else (403, "create admin user")
    changes = []
    if "create admin user" in said:
        changes.append(Change("admin", None, admin[0], partial(do, f"{user(admin)} WITH ALL PRIVILEGES")))
    elif status != 200:
        raise CephraError("InfluxDB here has an admin already, and does not take the login in cephra.influxdb")
    if changes or ask(reader, "SHOW MEASUREMENTS LIMIT 1")[0] != 200:
        anew = [f"DROP USER {reader[0]}"] if reader[0] in ask(admin, "SHOW USERS")[1] else []
        grant = f"GRANT READ ON {database} TO {reader[0]}"
        changes.append(
            Change("reader", None, reader[0], partial(do, f"CREATE DATABASE {database}", *anew, user(reader), grant))
        )
    return changes


def grafana(server: Server, test: bool) -> list[Change]:
    """Grafana takes its admin's password at its first start only, so an older one may still have the default."""
    if (
        _is_up(server, "/api/health", test)
        and _request(server, "/api/user", (server["username"], server["password"]))[0] != 200
    ):
        raise CephraError(
            "Grafana here does not take the login in cephra.grafana. "
            "If it ran before, set the password with `grafana cli admin reset-admin-password`"
        )
    return []
