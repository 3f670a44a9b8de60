"""The step that provides InfluxDB and Grafana, as far as the site asks for them."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.metrics import grafana
from cephra.run.cluster import converge
from cephra.run.session import Outcome, Session


def provide(session: Session) -> Outcome:
    settings, hosts = session.plan.settings, session.survey.hosts("monitoring")
    outcome = converge.apply(session, "monitoring", "cephra.monitoring") if hosts else Outcome("no change", quiet=True)
    own = settings.grafana
    if own.url and (own.token or own.password) and not (hosts and own.install):
        try:
            pushed = grafana.Server(own).provide(grafana.datasource(settings), session.test)
        except CephraError as error:
            outcome.warnings.append(f"{error}. The run needs no Grafana, and orch.monitoring tries again.")
            return outcome
        if pushed:
            outcome.changes["grafana"], outcome.quiet = pushed, False
            outcome.comment = f"{'would give' if session.test else 'gave'} Grafana {', '.join(pushed)}"
    return outcome
