import sys

import pytest

from cephra.tools.command import CommandError, run


def test_arguments_stay_text():
    assert run(["printf", "%s", "$(id); `id` *"]).stdout == "$(id); `id` *"


def test_a_failure_gives_the_reason_but_not_standard_input():
    with pytest.raises(CommandError, match="exited with 1: no good") as error:
        run([sys.executable, "-c", "raise SystemExit('no ' + 'good')"], stdin="hunter2")
    assert "hunter2" not in str(error.value)


def test_a_deadline_ends_a_command():
    with pytest.raises(CommandError, match="did not end within"):
        run(["sleep", "600"], timeout=0.1)


def test_a_missing_program_is_named():
    with pytest.raises(CommandError, match="no-such-program is not installed"):
        run(["no-such-program"])
