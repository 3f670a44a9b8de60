"""Load on drives, the network and the cluster. The ``cephra`` runner calls these."""

from cephra.calls.export import export
from cephra.node.functions import cephra_load

export(cephra_load.MODULE, globals())
