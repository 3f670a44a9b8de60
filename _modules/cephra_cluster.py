"""The cluster: its state from the admin host, and its daemons on any host."""

from cephra.calls.export import export
from cephra.node.functions import cephra_cluster

export(cephra_cluster.MODULE, globals())
makeup = globals()["fingerprint"]  # until its callers use the typed call
