"""Reads what `ceph report` has printed, as a cluster for the audit."""
