"""What the states make of a cluster: hosts, daemons, keys, options and pools."""
