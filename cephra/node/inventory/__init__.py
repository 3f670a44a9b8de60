"""What a node is and can reach. Everything here only reads."""
