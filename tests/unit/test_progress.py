import io

from cephra.clock import SYSTEM_CLOCK
from cephra.run.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(stream):
    progress = Progress(stream, SYSTEM_CLOCK)
    progress.begin("benchmark", "workloads", 0, 7200)
    progress.doing("[red]a point")
    progress.figures("read 5 IOPS")
    progress.line("done")
    progress.end()
    return stream.getvalue()


def test_a_pipe_gets_plain_lines():
    assert [line.partition(" ")[2] for line in shown(io.StringIO()).splitlines()] == [
        "benchmark   [red]a point ... (about 2h left)",
        "benchmark done",
    ]


def test_a_terminal_gets_the_stage_point_figures_and_time_left(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    text = shown(Terminal())
    assert "\x1b[" in text
    for part in ("benchmark", "[red]a point", "read 5 IOPS", "about 2h left"):
        assert part in text
