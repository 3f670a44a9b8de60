"""The steps that let the studies of `cephra.studies` measure, and what those steps give them to work with."""
