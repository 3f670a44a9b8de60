"""The step of orch.accept that gives its workloads what the steps before them have left of the budget."""

from __future__ import annotations

import time

from cephra.english import counted
from cephra.plan import accept_plan
from cephra.run.cluster import check
from cephra.run.measure import measuring
from cephra.run.session import Outcome, Session
from cephra.units import size_text, time_text

CLOSING_S, CLOSING_SHARE = 30, 0.03
"""For Ceph's last counters, putting things back, the verdict and the report, and for `salt-run` to start and end."""


def fit(session: Session) -> Outcome:
    budget = session.plan.settings.accept.budget
    deadline = session.started + (1 - CLOSING_SHARE) * budget - CLOSING_S
    tests = measuring.finished(session, "osd").values() if session.recorder else ()
    rates = [each["write"]["bytes_per_s"] for each in tests if each["write"] and each["block_size"] > 4096]
    now = time.time() + session.dry_run_s
    left_s = deadline - now
    session.use(accept_plan.with_workloads(session.resolved, session.plan, left_s, min(rates, default=None)))
    check.adopt(session, session.survey.members, session.store.spent(), [])
    plan = session.plan
    # A cluster that took long to build is still tested, as briefly as can be.
    if 2 * plan.benchmark_s > left_s and plan.points[0].runtime_s == accept_plan.SHORTEST_POINT_S:
        deadline = now + 2 * plan.benchmark_s + budget / 5
        session.warnings.append(
            f"The steps so far take {time_text(now - session.started)}, so the budget may not hold."
        )
    session.deadline = deadline
    data = f"{counted(plan.data.images, 'image')} of {size_text(plan.data.image_size)}"
    return Outcome(f"{counted(len(plan.points), 'point')} of {time_text(plan.points[0].seconds)}, on {data}")
