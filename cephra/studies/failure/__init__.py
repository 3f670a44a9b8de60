"""The failure test: a point that is measured while OSDs go down and the cluster recovers."""
