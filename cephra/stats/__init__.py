"""Statistics of results, and their figures as text. Nothing here reads or writes a file."""
