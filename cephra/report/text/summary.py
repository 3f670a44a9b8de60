"""The few lines that end an orchestration, in place of Salt's pages of state output."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.units import time_text


def summarise(states: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The lines for standard output, and those for standard error."""
    steps = sorted(states.values(), key=lambda step: step["__run_num__"])
    out, err = [], []
    for step in steps:
        first, _, details = step["comment"].partition("\n")
        label = step.get("stage", step.get("__id__", ""))
        err += [f"Warning: {warning}" for warning in step.get("warnings", [])]
        if step.get("failure"):
            out.append(details)
            err.append(step["failure"])
        elif step["result"] is False and not step.get("skipped"):
            err.append(f"{label} failed: {step['comment']}")
        elif step["result"] is None:
            out += [f"{label}, {step['name']}: {first}", *(f"  {line}" for line in details.splitlines())]
        elif step["result"] and details:
            out += [details, ""]
    if all(step["result"] is not False for step in steps):
        seconds = time_text(sum(step.get("duration", 0) for step in steps) / 1000)
        changed = sum(bool(step["changes"]) for step in steps)
        if any(step["result"] is None for step in steps):
            takes = time_text(round(sum(step.get("estimate_s", 0) for step in steps)))
            out += ["", f"Dry run: nothing changed. {changed} of {len(steps)} steps would act, in about {takes}."]
        elif len(steps) > 1 or not out:
            did = f"{changed} of {len(steps)} steps acted" if changed else "nothing changed"
            out.append(f"Done in {seconds}: {did}.")
    return out, err


def is_ours(states: object) -> bool:
    """Whether this is the return of an orchestration with steps of cephra's."""
    return isinstance(states, dict) and any(str(key).startswith("cephra_step_|-") for key in states)
