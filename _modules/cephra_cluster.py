"""The cluster: its state from the admin host, and its daemons on any host."""

from cephra.node.functions import cephra_cluster
from cephra.node.functions.export import export

export(cephra_cluster.MODULE, globals())
