"""Converts the files of other tools, such as a CBT job or a ceph.conf, into a site."""
