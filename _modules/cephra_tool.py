"""What the load tools' drivers and their services do on minions. The ``cephra`` runner calls these."""

import importlib

from cephra.calls import TOOL_FUNCTIONS
from cephra.node.functions.export import export

# Importing a driver or a service declares its functions.
importlib.import_module("cephra.drivers")
importlib.import_module("cephra.services")

export(TOOL_FUNCTIONS, globals())
