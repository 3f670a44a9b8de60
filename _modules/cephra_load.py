"""Load on drives, the network and the cluster. The ``cephra`` runner calls these."""

from cephra.node.functions import cephra_load
from cephra.node.functions.export import export

export(cephra_load.MODULE, globals())
