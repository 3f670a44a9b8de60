"""Reads what load tools printed elsewhere, for `cephra read`.

`tool_files` is the entry. `outputs` hands each output in a file to the reader of its format, `timing` decides which
of the measurements ran together, and `parts` adds those up.
"""
