"""The earlier name of cephra_existing, until its callers use the typed calls."""

from cephra.node.functions import cephra_existing
from cephra.node.functions.export import export

export(cephra_existing.MODULE, globals())
arrive = globals()["apply_test_settings"]
