"""What a stand-in minion answers. Each file here has a class `Answers`, and all of them are mixed into `Minion`.

The method `cephra_load__run` answers the Salt function `cephra_load.run`. One that takes time is a generator, which
yields the seconds that it waits. One that fails raises `Refusal`.
"""

import json
from pathlib import Path

CAPTURED = json.loads(Path(__file__).parents[1].joinpath("captured.json").read_text())
"""Answers of the lab's node1, trimmed."""


def flatten_config(config):
    """Turn `{"osd": {"name": value}}` into `{"osd name": value}`."""
    return {f"{who} {name}": value for who, options in config.items() for name, value in options.items()}
