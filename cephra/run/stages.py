"""Does the steps of orch.prepare and orch.cluster from within another step."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

import yaml

from cephra.run import check, converge, restart, wipe
from cephra.run.session import Session
from cephra.run.steps import BUILDING
from cephra.workspace import TREE

RUNNERS = {"cephra.wipe": wipe.wipe, "cephra.look_again": check.look_again, "cephra.restart": restart.restart}


def _steps() -> Iterator[tuple[str, dict[str, Any]]]:
    for stage in ("prepare", "cluster"):
        for title, state in yaml.safe_load((TREE / "orch" / f"{stage}.sls").read_text()).items():
            if title != "include":
                (arguments,) = state.values()
                yield title, {key: value for argument in arguments for key, value in argument.items()}


def converge_on(session: Session, label: str, only: Collection[str] | None = None) -> None:
    """`only` names the runners and SLS files of the steps to do, which keep their order."""
    for title, step in _steps():
        action = step.get("sls") or step["name"]
        if (only is None or action in only) and not (action in BUILDING and session.resolved.settings.is_existing):
            session.progress.doing(f"{label}: {title}")
            outcome = converge.apply(session, step["role"], action) if "sls" in step else RUNNERS[action](session)
            session.warnings += [warning for warning in outcome.warnings if warning not in session.warnings]
