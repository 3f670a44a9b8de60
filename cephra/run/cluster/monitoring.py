"""The step that provides InfluxDB and Grafana, as far as the site asks for them."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.metrics import grafana, reader
from cephra.run.cluster import converge
from cephra.run.session import Outcome, Session


def provide(session: Session) -> Outcome:
    settings, hosts = session.plan.settings, session.survey.hosts("monitoring")
    own = settings.grafana
    is_installed = bool(hosts) and own.install
    has_login = bool(own.url and (own.token or own.password))

    # Before the state, whose pillar has a login for Grafana only once that is approved.
    login, warnings = _reader(session) if is_installed or has_login else (None, [])
    outcome = converge.apply(session, "monitoring", "cephra.monitoring") if hosts else Outcome("no change", quiet=True)
    outcome.warnings += warnings
    if is_installed or not has_login:
        return outcome

    try:
        pushed = grafana.Server(own).provide(grafana.datasource(settings, login) if login else None, session.test)
    except CephraError as error:
        outcome.warnings.append(f"{error}. The run needs no Grafana, and orch.monitoring tries again.")
        return outcome
    if pushed:
        outcome.changes["grafana"], outcome.quiet = pushed, False
        outcome.comment = f"{'would give' if session.test else 'gave'} Grafana {', '.join(pushed)}"
    return outcome


def _reader(session: Session) -> tuple[reader.Login | None, list[str]]:
    """The login that Grafana may have, if there is one, and warnings."""
    influxdb = session.plan.settings.influxdb
    if session.survey.hosts("monitoring") and influxdb.install:
        return reader.on_installed_server(influxdb), []

    approval = reader.Approval(session.store.folder)
    try:
        login = reader.provide(influxdb, session.test)
    except reader.NoReader as error:
        if not session.test:
            approval.revoke()
        return None, [f"Grafana gets no data source, since any viewer could write through it: {error}."]
    except CephraError as error:
        # An outage of InfluxDB does not take away a login that has passed before.
        if earlier := approval.login(influxdb):
            return earlier, []
        return None, [f"Grafana gets no data source until orch.monitoring can check its login: {error}."]
    if not session.test:
        approval.grant(influxdb)
    return login, []
