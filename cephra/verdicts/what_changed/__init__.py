"""Says what tells a run from its baseline. `cephra compare`, `cephra check` and `cephra trend` all ask here."""

from cephra.verdicts.what_changed.explanation import explain_change
from cephra.verdicts.what_changed.types import WhatChanged

__all__ = ["WhatChanged", "explain_change"]
