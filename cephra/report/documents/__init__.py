"""The reports that are about more than one run: a comparison, a trend, and the outcome of `cephra check`."""
