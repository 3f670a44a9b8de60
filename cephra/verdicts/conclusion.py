"""The gate's verdicts on a baseline's figures, summed up in one sentence and one next step."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cephra.english import counted, in_words
from cephra.model.figures import Compared
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.decision import Evidence
from cephra.verdicts import changes, limit, remedy
from cephra.verdicts.judgement import Judgement


def summarise(judgements: Sequence[Judgement], allowed_loss: float) -> str:
    """Say in one sentence, or two, what the comparison with the baseline has shown."""
    points = _list_points(judgements)
    missed = _list_points([judgement for judgement in judgements if judgement.verdict.met is False])
    if missed:
        return f"Slower than the baseline in {len(missed)} of {counted(len(points), 'point')}: {in_words(missed, 3)}."
    undecided = [judgement for judgement in judgements if judgement.verdict.met is None]
    if undecided:
        share = f"{len(_list_points(undecided))} of {counted(len(points), 'point')}"
        return f"No loss is shown, but none is ruled out in {share}.{_describe_sensitivity(undecided)}"
    if not judgements:
        return "Neither this run nor the baseline has a point to compare."
    allowed, excluded = limit.set_limit("iops", allowed_loss, usual_error=0)
    promise = (
        f"No point has lost more than {_format_share(allowed)}, and a loss of {_format_share(excluded)} is ruled out."
    )
    tail_limits = _list_shares(judgements, "lat_p99_s", lambda evidence: evidence.limit)
    if tail_limits:
        return f"{promise} Each p99 is within its own limit, of {_format_range(tail_limits)}."
    return promise


def _format_share(share: float) -> str:
    return f"{100 * min(share, 1):g}%"


def _list_points(judgements: Sequence[Judgement]) -> list[str]:
    return list(dict.fromkeys(judgement.point for judgement in judgements))


def _list_shares(
    judgements: Sequence[Judgement], figure: Compared, get_slowdown: Callable[[Evidence], float]
) -> list[float]:
    """List one bound of each judgement of this figure, as the share by which the figure is worse there."""
    all_evidence = [each.evidence for each in judgements if each.evidence and each.figure == figure]
    return [limit.convert_to_loss(figure, get_slowdown(evidence)) for evidence in all_evidence]


def _format_range(shares: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{share:,.0%}" for share in (min(shares), max(shares))))


def _describe_sensitivity(undecided: Sequence[Judgement]) -> str:
    """Say which is the smallest loss that could have failed the undecided points: of their rate, if that is one."""
    for figure in changes.COMPARED:
        smallest = _list_shares(undecided, figure, lambda evidence: evidence.smallest_shown)
        if smallest:
            what = "loss" if figure == "iops" else f"rise in {FIGURE_NAMES[figure]}"
            return f" The smallest {what} that this run could have shown there is {_format_range(smallest)}."
    return ""


def advise(judgements: Sequence[Judgement], repeats_by_itself: bool) -> str:
    """Say what would settle the figures that cannot be judged. It is empty if nothing is known to.

    A run with `benchmark.against` `repeats_by_itself` the points that need it, as far as its time allows.
    """
    needed = remedy.combine([judgement.remedy for judgement in judgements if judgement.remedy])
    instruction = needed.describe()
    if not instruction:
        return ""
    sentence = f"{instruction[0].upper()}{instruction[1:]}."
    if needed.iterations and repeats_by_itself:
        return f"{sentence} The run adds iterations by itself, if `benchmark.budget` leaves time for them."
    return sentence
