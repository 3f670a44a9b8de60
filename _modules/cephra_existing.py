"""cephra's own part of a cluster, and the cluster around it. All but ``fsid`` need the admin host."""

from cephra.calls.export import export
from cephra.node.functions import cephra_existing

export(cephra_existing.MODULE, globals())
