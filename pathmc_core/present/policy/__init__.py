"""Simulations over time, as they are shown."""
