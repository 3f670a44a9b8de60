"""The errors that users see: a few lines that name the cause, without a traceback."""

from __future__ import annotations

from collections.abc import Iterable


class CephraError(Exception):
    """Something that the user can mend. The message says what and how."""


class Problems(CephraError):
    """Several faults found in one pass, so that all can be mended at once."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        if len(self.problems) == 1:
            super().__init__(self.problems[0])
        else:
            listed = "".join(f"\n  - {problem}" for problem in self.problems)
            super().__init__(f"{len(self.problems)} problems:{listed}")


def list_problems(error: Exception) -> list[str]:
    """List the faults that an error stands for: several for `Problems`, and else its one message."""
    return error.problems if isinstance(error, Problems) else [str(error)]
