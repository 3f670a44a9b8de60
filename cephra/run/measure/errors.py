"""The errors that the measuring loop treats differently from others."""

from __future__ import annotations

from cephra.errors import CephraError, Problems


class Hopeless(CephraError):
    """Every further measurement would meet the same fault, so none is tried."""


class TooFull(Hopeless):
    """The test's data would leave the cluster too little room."""


class Unhealthy(Hopeless):
    """The cluster did not recover in time."""


class ClusterChanged(Hopeless):
    """The cluster is no longer the one on which the run's first point was measured."""


class Refused(Problems):
    """This measurement must not be made as things are. Others may be."""
