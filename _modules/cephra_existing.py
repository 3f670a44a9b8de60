"""cephra's own part of a cluster, and the cluster around it. All but ``fsid`` need the admin host."""

from cephra.node.functions import cephra_existing
from cephra.node.functions.export import export

export(cephra_existing.MODULE, globals())
