"""What ``orch.check`` and the network baseline have a host try. These change nothing."""

from cephra.calls.export import export
from cephra.node.functions import cephra_probe

export(cephra_probe.MODULE, globals())
