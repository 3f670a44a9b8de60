"""Plans the variants of an experiment and the configurations of the tuner, and the changes between them."""
