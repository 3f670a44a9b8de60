"""The earlier name of cephra_existing, until its callers use the typed calls."""

from cephra.calls.export import export
from cephra.node.functions import cephra_existing

export(cephra_existing.MODULE, globals())
arrive = globals()["apply_test_settings"]
