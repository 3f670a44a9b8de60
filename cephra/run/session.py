"""Lets the steps that still take a Session run on a context."""

from cephra.run.steps import Outcome

__all__ = ["Outcome", "Session"]


class Session:
    telemetry = before_each_load = recorder = reporter = None

    def __init__(self, context):
        vars(self).update(vars(context))
        self.context, self.warnings, self.nodes_changed = context, [], False
        self.is_accepting, self.lead, self.step = context.is_acceptance, vars(self).get("start_delay"), context.progress

    def __getattr__(self, name):
        return getattr(self.context, name)

    def has(self, action):
        return any(step.name == action for step in self.steps)

    def on_admin(self, function, deadline=600, **arguments):
        if not isinstance(function, str):
            return self.context.on_admin(function, deadline)
        admin = self.survey.admin
        return self.fleet.call([admin], f"cephra_cluster.{function}", deadline, fsid=self.fsid, **arguments)[admin]


def adapted(module, name):
    def perform(context):
        function = getattr(module, name, None) or module.measure
        if "session" not in function.__annotations__:
            return function(context)
        session = Session(context)
        try:
            outcome = function(session)
        finally:
            context.warn(*session.warnings)
        outcome.hosts_changed |= session.nodes_changed
        return outcome

    return perform
