"""Points, pools and results: frozen dataclasses, each defined once.

This package is synced to minions, so it uses the standard library only.
"""
