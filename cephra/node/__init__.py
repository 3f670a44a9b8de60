"""What runs on a minion. Standard library only."""
