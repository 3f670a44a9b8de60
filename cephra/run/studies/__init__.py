"""Which points are measured, in which order, and what they amount to."""
