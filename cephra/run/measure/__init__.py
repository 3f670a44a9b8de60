"""One point, from the barrier at which its clients start to its verdict."""
