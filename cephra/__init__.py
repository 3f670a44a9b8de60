"""Deploy and benchmark all-NVMe Ceph reference architectures."""
