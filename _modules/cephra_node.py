"""Facts about a node, and the wiping of its drives."""

from cephra.calls.export import export
from cephra.node.functions import cephra_node

export(cephra_node.MODULE, globals())
