"""What limits a cluster, from a run's evidence."""
