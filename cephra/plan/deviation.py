"""OLD."""

from cephra.model.paper import Deviation as Deviation  # OLD
