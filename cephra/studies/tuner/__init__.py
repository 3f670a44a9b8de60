"""The tuner: it searches for better settings and confirms the winner. docs/design/tuner.md gives the method."""
