"""Splits a file that someone pasted together into the outputs that it holds, for `read` and `import` alike."""
