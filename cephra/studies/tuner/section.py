"""What the tuner found, in words and tables."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.blocks import Answer, Block, Heading, Paragraph, tabulate, under_heading
from cephra.english import counted, spell_identifier
from cephra.stats import rate
from cephra.studies.experiment.words import format_change, format_interval
from cephra.studies.search.limit import format_limit
from cephra.studies.tuner import settings
from cephra.studies.tuner.result import OVERRIDE_FILE, SEARCHING, Choice, Tuning

AFTER_UNIT = {settings.IOPS_PER_CORE: " a core", settings.IOPS_WITHIN_LATENCY: " within the limit"}


def format_figure(goal: str, figure: float, operations: str) -> str:
    """Write a figure of one of the tuner's goals. `operations` is the unit of its workloads' operations a second."""
    if goal == settings.THROUGHPUT:
        return rate.format_mebibytes(figure)
    return f"{rate.format_count(figure)} {operations}{AFTER_UNIT.get(goal, '')}"


def format_choice(choice: Choice) -> str:
    """Write a configuration as the list of its changes."""
    return ", ".join(f"{name}={value}" for name, value in choice.items()) or "the site's settings"


def answer(tuning: Tuning) -> Answer:
    """Say in one short line whether the tuner confirmed a gain. The front page has the settings below it."""
    if tuning.verdict == SEARCHING:
        return Answer("The tuner has not ended.", "open", "Give the same command again, which resumes it.")
    keep = "Keep the site's settings, or search on with more `tune.trials`."
    confirmed = tuning.confirmed
    if confirmed is None:
        return Answer(f"No gain shown in {counted(len(tuning.trials), 'trial')}.", "neutral", keep)
    change = (
        f"{format_change(confirmed.change)} ({format_interval(confirmed.low, confirmed.high)}, with 95% confidence)"
    )
    if tuning.override:
        next_step = f"To keep the gain, merge `{OVERRIDE_FILE}` from the run's folder into the site."
        return Answer(f"Gain confirmed: {change}.", "neutral", next_step)
    return Answer(f"No gain shown: when it was repeated, the best trial gave {change}.", "neutral", keep)


def describe_verdict(tuning: Tuning, operations: str) -> str:
    """Say whether the tuner confirmed a gain, and how large that is."""
    trials = counted(len(tuning.trials), "trial")
    if tuning.verdict == SEARCHING:
        return f"The tuner has not ended. It has begun {trials}."
    confirmed = tuning.confirmed
    if confirmed is None:
        return f"No gain shown: none of {trials} stood out from the site's own settings."
    opening = "Gain confirmed" if tuning.override else "No gain shown"
    winner = format_choice(tuning.winner or {})
    after = format_figure(tuning.goal, confirmed.after, operations)
    before = format_figure(tuning.goal, confirmed.before, operations)
    interval = format_interval(confirmed.low, confirmed.high)
    return (
        f"{opening}: in {tuning.rounds} fresh rounds, {winner} gave {after} against {before}, "
        f"which is {format_change(confirmed.change)} ({interval}, with 95% confidence)."
    )


def show_tuning(tuning: Tuning, operations: str) -> list[Block]:
    """Make the report's chapter."""
    blocks = [Heading("The tuner"), *_show_trials(tuning, operations), *_show_unmeasured(tuning)]
    if tuning.override:
        blocks += _show_contributions(tuning)
        blocks += _show_override(tuning.override)
    return [*blocks, Paragraph(describe_verdict(tuning, operations))]


def _describe_goal(tuning: Tuning) -> str:
    workloads = [f"{name} ({weight:.0%})" if weight < 1 else name for name, weight in tuning.workloads.items()]
    limit = f" ({format_limit(tuning.limit)})" if tuning.limit else ""
    text = f"The goal was {spell_identifier(tuning.goal)}{limit} of {', '.join(workloads)}."
    if tuning.causes:
        text += f" The first trial's diagnosis: {', '.join(map(spell_identifier, tuning.causes))}."
    return text


def _show_trials(tuning: Tuning, operations: str) -> list[Block]:
    rows = []
    for number, trial in enumerate(tuning.trials, 1):
        figure = ""
        if trial.figure:
            figure = format_figure(tuning.goal, trial.figure, operations)
        elif trial.fault:
            figure = "failed"
        first_figure = tuning.trials[0].figure
        change = ""
        if number > 1 and trial.figure and first_figure:
            change = format_change(trial.figure / first_figure - 1)
        rows.append([str(number), figure, change, format_choice(trial.choice)])
    header = ("trial", "figure", "against the first", "settings")
    return [Heading("Trials", 2), Paragraph(_describe_goal(tuning)), tabulate(header, rows, len(header))]


def _show_unmeasured(tuning: Tuning) -> list[Block]:
    rows = [[value, reason] for value, reason in tuning.left_out.items()]
    rows += [[f"trial {number}", trial.fault] for number, trial in enumerate(tuning.trials, 1) if trial.fault]
    return under_heading(Heading("Not measured", 2), tabulate(("what", "why"), rows, text_columns=2))


def _show_contributions(tuning: Tuning) -> list[Block]:
    rows = [
        [
            f"{contribution.name}={contribution.value}",
            "mattered" if contribution.low > 0 else "not shown",
            format_change(contribution.change),
            format_interval(contribution.low, contribution.high),
            contribution.source or "",
        ]
        for contribution in sorted(tuning.contributions, key=lambda contribution: -contribution.change)
    ]
    header = ("setting", "", "adds", "interval", "source")
    return [
        Heading("Which settings mattered", 2),
        Paragraph("What each adds to the others, by the model of all trials. Only their sum was confirmed."),
        tabulate(header, rows, len(header)),
    ]


def _show_override(override: Mapping[str, object]) -> list[Block]:
    return [
        Heading("The override", 2),
        Paragraph(f"The tuner does not keep these settings. To keep the gain, merge {OVERRIDE_FILE} into the site."),
        tabulate(("key", "value"), _list_dotted(override), text_columns=2),
    ]


def _list_dotted(tree: Mapping[str, object], prefix: str = "") -> list[list[str]]:
    """Make a row of each value in nested settings, with its dotted key."""
    rows = []
    for key, value in tree.items():
        if isinstance(value, dict):
            rows += _list_dotted(value, f"{prefix}{key}.")
        else:
            rows.append([f"{prefix}{key}", str(value)])
    return rows
