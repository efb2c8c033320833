"""Sampling block by block, with diagnostics and a cache."""
