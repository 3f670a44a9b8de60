"""Load tools and samplers on a node."""
