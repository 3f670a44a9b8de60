"""What cephra's pools, buckets and file system hold, and which of that cephra did not make."""
