"""Facts about a node, and the wiping of its drives."""

from cephra.node.functions import cephra_node
from cephra.node.functions.export import export

export(cephra_node.MODULE, globals())
