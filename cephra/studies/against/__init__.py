"""`benchmark.against`: repeats the points that a baseline leaves undecided."""
