"""Divides drives into the volumes that OSDs use, and makes them whole again."""
