"""What ``orch.check`` and the network baseline have a host try. These change nothing."""

from cephra.node.functions import cephra_probe
from cephra.node.functions.export import export

export(cephra_probe.MODULE, globals())
