"""The tuner's decisions: which configuration comes next, when the search ends, and which one wins.

They depend only on the trials so far and the time left, so an interrupted tuner resumes where it stopped.
"""

from __future__ import annotations

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cephra.studies.need import Need
from cephra.studies.tuner.model import Model, fit
from cephra.studies.tuner.result import Choice, Trial

FEWEST_ROUNDS = 3
"""A confirmation has at least this many rounds, however little time is left."""
BISECTION_SHARE = 0.5
"""A trial may have this share of a failed trial's suspect values, so that halving finds the one at fault."""
PROVEN_SIGMAS = 2
"""A change that needs new pools or a rebuild must add this many standard errors to be in the winner."""


@dataclass(frozen=True)
class Strategy:
    """Decides from the space, the trials so far and estimates of time."""

    values: Mapping[str, Sequence[str]]
    needs: Mapping[str, Need]
    """What a change of each dimension takes."""
    suspects: Collection[str]
    """The dimensions that the diagnosis points to."""
    trials: Sequence[Trial]
    """The first one measured the site's own settings."""
    measure_s: float
    change_s: Mapping[Need, float]
    """This and `measure_s` are estimates, which hold until trials show what they take."""
    rounds: int
    """The confirmation should have this many."""

    def fit_model(self, repeats: Sequence[tuple[Choice, float]] = ()) -> Model:
        """Fit the model to the trials that gave a figure, and to any further measurements."""
        figures = [(trial.choice, trial.figure) for trial in self.trials if trial.figure]
        return fit(self.values, [*figures, *repeats], self.suspects)

    def need_between(self, one: Choice, other: Choice) -> Need:
        """Return what it takes to change from one configuration to the other."""
        needs = [need for name, need in self.needs.items() if one.get(name) != other.get(name)]
        return max(needs, default=Need.NOTHING)

    def estimate_visit_s(self) -> dict[Need, float]:
        """Estimate the time to change to a configuration and measure it, for each kind of change.

        The first trial does not count, because its change applies every state.
        """
        measured = [trial for trial in self.trials[1:] if trial.figure]
        estimates = {}
        for need in Need:
            taken_s = [(trial.change_s or 0) + (trial.measure_s or 0) for trial in measured if trial.need == need.name]
            estimates[need] = statistics.median(taken_s) if taken_s else self.change_s[need] + self.measure_s
        return estimates

    def estimate_usual_visit_s(self) -> float:
        """Estimate the time of a typical visit. Changes that take more than a restart are rare."""
        return self.estimate_visit_s()[min(max(self.needs.values()), Need.RESTART)]

    def pick_next_trial(self, left_s: float) -> Choice | None:
        """Pick the next configuration, or None if any would leave too little time to confirm the winner."""
        model = self.fit_model()
        candidates = model.list_candidates()
        winner = self._pick_best(model, candidates, left_s)

        # After a failure, a trial without any of its suspect values first shows that the cluster works.
        choices = self._avoid_failures(candidates) if self.trials[-1].fault else []
        if not any(choices):
            choices = self._avoid_failures(candidates, BISECTION_SHARE)

        visit_s = self.estimate_visit_s()
        confirming_s = self._estimate_confirming_s(self.rounds)
        for_winner_s = confirming_s[self.need_between({}, winner)]

        def trial_s(choice: Choice) -> float:
            return visit_s[self.need_between(self.trials[-1].choice, choice)]

        def reserve_s(choice: Choice) -> float:
            """Either the winner so far or this configuration will have to be confirmed."""
            return max(for_winner_s, confirming_s[self.need_between({}, choice)])

        choices = [choice for choice in choices if trial_s(choice) + reserve_s(choice) <= left_s]
        choices = self._prefer_early(choices)
        # The site's own settings, which are an empty choice, are no reason to go on.
        if not any(choices):
            return None
        deconfounding = model.pick_deconfounding_trial(winner, choices)
        return deconfounding or model.pick_by_knowledge_gradient(choices, [trial_s(choice) for choice in choices])

    def pick_winner(self, left_s: float) -> Choice:
        """Pick the configuration to confirm. It is empty if none stands out from the site's own."""
        model = self.fit_model()
        return self._pick_best(model, model.list_candidates(), left_s)

    def count_rounds(self, winner: Choice, left_s: float) -> int:
        """Count the rounds of confirmation that fit in the time left. Each has two visits, and the way back one."""
        visits = left_s / self.estimate_visit_s()[self.need_between({}, winner)]
        fitting = int((visits - 1) / 2)
        return min(max(fitting, FEWEST_ROUNDS), self.rounds)

    def _estimate_confirming_s(self, rounds: int) -> dict[Need, float]:
        """Estimate the time of a confirmation, with one visit more for the way back."""
        return {need: (2 * rounds + 1) * seconds for need, seconds in self.estimate_visit_s().items()}

    def _prefer_early(self, choices: list[Choice]) -> list[Choice]:
        """Narrow the first trials: to cheap changes until each has had its turn, and at first to the suspects."""
        expensive = {name for name, need in self.needs.items() if need >= Need.POOLS}
        cheap_count = len(self.needs) - len(expensive)
        suspects = set(self.suspects)
        if len(self.trials) <= cheap_count:
            postponed = expensive - suspects
            choices = [choice for choice in choices if postponed.isdisjoint(choice)]
        if len(self.trials) == 1:
            only_suspects = [choice for choice in choices if choice and suspects.issuperset(choice)]
            choices = only_suspects or choices
        return choices

    def _avoid_failures(self, candidates: Sequence[Choice], allowed_share: float = 0) -> list[Choice]:
        """Drop each candidate that holds a failed trial whole, or more than a share of its suspect values.

        A value of a failed trial is suspect until it has been part of a trial that worked.
        """
        worked: set[tuple[str, str]] = set()
        for trial in self.trials:
            if trial.figure:
                worked.update(trial.choice.items())
        failed_choices = [set(trial.choice.items()) for trial in self.trials if trial.fault]

        def is_risky(choice: Choice) -> bool:
            for failed in failed_choices:
                suspect = failed - worked
                if failed.issubset(choice.items()):
                    return True
                if len(suspect.intersection(choice.items())) > allowed_share * len(suspect):
                    return True
            return False

        return [choice for choice in candidates if not is_risky(choice)]

    def _pick_best(self, model: Model, candidates: Sequence[Choice], left_s: float) -> Choice:
        """Pick among the configurations that need no more than one that was tried, and can be confirmed in time."""
        confirming_s = self._estimate_confirming_s(FEWEST_ROUNDS)
        dearest_tried = max(self.need_between({}, trial.choice) for trial in self.trials if trial.figure)
        affordable = [need for need in Need if need <= dearest_tried and confirming_s[need] <= left_s]
        # A change of settings alone is confirmed even if the time has run out.
        dearest_allowed = max([min(dearest_tried, Need.SETTING), *affordable])
        candidates = [
            choice for choice in self._avoid_failures(candidates) if self.need_between({}, choice) <= dearest_allowed
        ]
        best = model.pick_winner(candidates)

        # What is expensive to confirm and to keep must have shown that it helps.
        unproven = set()
        for name in best:
            if self.needs[name] >= Need.POOLS:
                effect = model.estimate_effect(best, name)
                if effect.mean < PROVEN_SIGMAS * effect.error:
                    unproven.add(name)
        if not unproven:
            return best
        return model.pick_winner([choice for choice in candidates if unproven.isdisjoint(choice)])
