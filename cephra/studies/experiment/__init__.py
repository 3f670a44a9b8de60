"""The experiment: it measures variants of the settings in turn, and ranks them."""
