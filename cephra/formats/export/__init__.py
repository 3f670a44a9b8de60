"""A plan as the files of the tools that carry it out, for a reader who has no Salt."""
