"""The tuner's decisions: which configuration comes next, when the search ends, and which one wins.

They follow from the trials so far and the time left alone, so the tuner resumes.
"""

from __future__ import annotations

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cephra.plan.experiments.changeover import Need
from cephra.plan.experiments.space import Choice
from cephra.results.folder import Trial
from cephra.run.tuner.model import Model

FEWEST_ROUNDS = 3


@dataclass(frozen=True)
class Course:
    values: Mapping[str, Sequence[str]]
    needs: Mapping[str, Need]
    suspects: Collection[str]
    trials: Sequence[Trial]
    """The first is of the site's own settings."""
    measure_s: float
    change_s: Mapping[Need, float]
    """Estimates, which the trials replace with what they took."""
    rounds: int

    def model(self, repeats: Sequence[tuple[Choice, float]] = ()) -> Model:
        figures = [(trial["choice"], trial["figure"]) for trial in self.trials if trial["figure"]]
        return Model(self.values, [*figures, *repeats], self.suspects)

    def need(self, one: Choice, other: Choice) -> Need:
        return max(
            (need for name, need in self.needs.items() if one.get(name) != other.get(name)), default=Need.NOTHING
        )

    def visit_s(self) -> dict[Need, float]:
        """Of changing to a configuration and measuring it. The first trial's change applies every state."""
        done = [trial for trial in self.trials[1:] if trial["figure"]]
        return {
            need: statistics.median(taken) if taken else self.change_s[need] + self.measure_s
            for need in Need
            for taken in [[(t["change_s"] or 0) + (t["measure_s"] or 0) for t in done if t["need"] == need.name]]
        }

    def _confirming_s(self, rounds: int) -> dict[Need, float]:
        """With one visit more, for the way back."""
        return {need: (2 * rounds + 1) * seconds for need, seconds in self.visit_s().items()}

    def _open(self, candidates: Sequence[Choice], share: float = 0) -> list[Choice]:
        """Those that hold no failed trial whole, and at most this share of its values that have never worked."""
        worked = {value for trial in self.trials if trial["figure"] for value in trial["choice"].items()}
        failed = [trial["choice"].items() for trial in self.trials if trial["fault"]]
        return [
            choice
            for choice in candidates
            if not any(
                each <= choice.items() or len((each - worked) & choice.items()) > share * len(each - worked)
                for each in failed
            )
        ]

    def next_trial(self, left_s: float) -> Choice | None:
        """None once any would leave too little time to confirm the winner so far, or itself."""
        model, visit_s, confirming_s = self.model(), self.visit_s(), self._confirming_s(self.rounds)
        candidates = model.candidates()
        now, winner = self.trials[-1]["choice"], self._best(model, candidates, left_s)
        kept_s = confirming_s[self.need({}, winner)]
        # Halving finds the value that made a trial fail. But first a trial without any shows that the cluster works.
        is_wary = self.trials[-1]["fault"] and any(self._open(candidates))
        options = [
            (choice, seconds)
            for choice in self._open(candidates, 0 if is_wary else 0.5)
            if (seconds := visit_s[self.need(now, choice)]) + max(kept_s, confirming_s[self.need({}, choice)]) <= left_s
        ]
        if len(self.trials) <= sum(need < Need.POOLS for need in self.needs.values()):  # the cheap ones have their turn
            dear = {name for name, need in self.needs.items() if need >= Need.POOLS} - {*self.suspects}
            options = [each for each in options if not dear & each[0].keys()]
        if len(self.trials) == 1:
            options = [each for each in options if each[0] and each[0].keys() <= {*self.suspects}] or options
        if not any(choice for choice, _ in options):
            return None
        choices = [choice for choice, _ in options]
        return model.untangling(winner, choices) or model.most_telling(choices, [seconds for _, seconds in options])

    def winner(self, left_s: float) -> Choice:
        model = self.model()
        return self._best(model, model.candidates(), left_s)

    def _best(self, model: Model, candidates: Sequence[Choice], left_s: float) -> Choice:
        """Among those that there is time to confirm, or that take no more than one that was tried."""
        confirming_s = self._confirming_s(FEWEST_ROUNDS)
        tried = max(self.need({}, trial["choice"]) for trial in self.trials if trial["figure"])
        most = max(
            [min(tried, Need.SETTING), *(need for need in Need if need <= tried and confirming_s[need] <= left_s)]
        )
        candidates = [choice for choice in self._open(candidates) if self.need({}, choice) <= most]
        best = model.winner(candidates)
        # What is dear to confirm and to keep must have shown that it helps.
        dear = {name: model.effect(best, name) for name in best if self.needs[name] >= Need.POOLS}
        unproven = {name for name, effect in dear.items() if effect.mean < 2 * effect.error}
        return model.winner([choice for choice in candidates if not unproven & choice.keys()]) if unproven else best

    def rounds_for(self, winner: Choice, left_s: float) -> int:
        fitting = int((left_s / self.visit_s()[self.need({}, winner)] - 1) / 2)
        return min(max(fitting, FEWEST_ROUNDS), self.rounds)
