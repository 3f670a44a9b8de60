"""The daemons that a load tool needs beside the OSDs.

This package is synced to minions, so it uses the standard library only.
"""
