"""Saved projects, fit workers and the command line."""
