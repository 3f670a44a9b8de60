# mypy: ignore-errors
"""OLD: the untyped methods of Run and Recorder. This file goes once nobody calls them."""

from __future__ import annotations

from typing import Any

from cephra.results import folder, reading
from cephra.results.validation import checked, require


class OldRun:
    def old_head(self) -> folder.Head:
        return {**self.stored("run.json"), "status": type(self)._fresh(self).stored_head.status}

    def _fresh(self):
        from cephra.results.run import Run

        return Run(self.folder)

    def short_head(self) -> folder.Head:
        return self.old_head()

    def old_plan(self, *needed: str) -> folder.StoredPlan:
        require(
            plan := checked(self.stored("plan.json"), folder.StoredPlan, self.folder / "plan.json"),
            needed,
            self.folder / "plan.json",
        )
        return plan

    def old_results(self) -> Any:
        return list(self.each_result())

    def each_result(self) -> Any:
        return map(
            reading.read_result, sorted((self.folder / "results").glob("[0-9]*.json"), key=lambda path: path.name)
        )


class OldRecorder(OldRun):
    def stored(self, name: str) -> Any:
        return self.run.stored(name)

    def read(self, name: str, kind: Any) -> Any:
        return self.run.read(name, kind)

    def as_json(self) -> Any:
        return self.run.as_json()

    def noted(self, key: str) -> list[Any]:
        return list(self._head.get(key, []))

    def note(self, key: str, *values: object) -> None:
        self._add_once(key, values)

    def update(self, **values: object) -> None:
        self._update_head(values)
