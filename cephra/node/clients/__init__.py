"""What a load host does for the loads on S3, CephFS and the kernel's RBD, between their points."""
