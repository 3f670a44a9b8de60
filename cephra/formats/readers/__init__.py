"""Reads what load tools printed elsewhere: one module for each form, and `timing` for what ran together."""
