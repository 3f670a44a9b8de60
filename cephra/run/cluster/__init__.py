"""The steps that check, build, restart, clean and tear down the cluster."""
