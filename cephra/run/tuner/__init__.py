"""orch.tune: a search for better settings, and the confirmation of its winner."""
