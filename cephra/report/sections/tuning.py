"""What the tuner found, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from cephra.english import counted
from cephra.model.point import Limit
from cephra.ra import variants
from cephra.ra.tree import Map
from cephra.report.sections.experiment import percent
from cephra.report.text.layout import Part
from cephra.results import figures, record
from cephra.results.folder import Tuning


def verdict(tuning: Tuning) -> str:
    goal, trials = tuning["goal"], counted(len(tuning["trials"]), "trial")
    if tuning["verdict"] == "searching":
        return f"The tuner has not ended. It has begun {trials}."
    if not (found := tuning["confirmed"]):
        return f"No gain shown: none of {trials} stood out from the site's own settings."
    said = f"{figures.goal(goal, found['after'])} against {figures.goal(goal, found['before'])}, which is "
    said += f"{percent(found['change'])} ({percent(found['low'])} to {percent(found['high'])}, with 95% confidence)"
    opening = "Gain confirmed" if tuning["override"] else "No gain shown"
    return f"{opening}: in {tuning['rounds']} fresh rounds, {figures.choice(tuning['winner'] or {})} gave {said}."


def parts(tuning: Tuning) -> Iterator[Part]:
    mix = ", ".join(f"{name} ({weight:.0%})" if weight < 1 else name for name, weight in tuning["workloads"].items())
    aim = f"The goal was {tuning['goal']}{f' ({Limit(limit)})' if (limit := tuning['limit']) else ''} of {mix}."
    aim += f" The first trial's diagnosis: {', '.join(tuning['causes'])}." if tuning["causes"] else ""
    first = next((trial["figure"] for trial in tuning["trials"]), None)
    rows = [
        [
            str(number),
            figures.goal(tuning["goal"], trial["figure"]) if trial["figure"] else "failed" if trial["fault"] else "",
            percent(trial["figure"] / first - 1) if trial["figure"] and first and number > 1 else "",
            figures.choice(trial["choice"]),
        ]
        for number, trial in enumerate(tuning["trials"], 1)
    ]
    yield Part("Trials", aim, ("trial", "figure", "against the first", "settings"), rows, 4)
    faults = [[f"trial {n}", trial["fault"]] for n, trial in enumerate(tuning["trials"], 1) if trial["fault"]]
    if unmeasured := [*map(list, tuning["left_out"].items()), *faults]:
        yield Part("Not measured", "", ("what", "why"), unmeasured, 2)
    if tuning["override"]:
        rows = [
            [
                f"{each['name']}={each['value']}",
                "mattered" if each["low"] > 0 else "not shown",
                percent(each["change"]),
                f"{percent(each['low'])} to {percent(each['high'])}",
                each["source"] or "",
            ]
            for each in sorted(tuning["contributions"], key=lambda each: -each["change"])
        ]
        doubt = "What each adds to the others, by the model of all trials. Only their sum was confirmed."
        yield Part("Which settings mattered", doubt, ("setting", "", "adds", "interval", "source"), rows, 5)
        rows = [[key, str(value)] for key, value in variants.paths(cast("Map", tuning["override"])).items()]
        advice = f"The tuner does not keep these settings. To keep the gain, merge {record.TUNED} into the site."
        yield Part("The override", advice, ("key", "value"), rows, 2)
    yield Part("", verdict(tuning), (), (), 0)
