"""Numerics on plain arrays. Nothing here knows of tables, models or words."""
